//! Work that is decided one request at a time, each from a fresh look, so that it can be taken up at any point.

use super::{Error, Run};
use crate::google::{self, Request, Service};
use crate::runtime::{Progress, Repeat, Retry, retry, wait};

/// What a resource asks for next.
pub enum Step {
    Done,
    /// With a line for the user on what is awaited.
    Wait(String),
    /// After this request, ask again. The text says what it is for.
    Prepare(Request, &'static str),
    /// The work is done when this request has succeeded.
    Last(Request),
}

pub(super) trait Goal: Send {
    fn next(&mut self, run: &mut Run) -> impl Future<Output = Result<Step, Error>> + Send;

    /// Says what the outcome of the last request means.
    fn conclude(
        &mut self,
        run: &mut Run,
        outcome: Result<(), google::Error>,
    ) -> impl Future<Output = Result<(), Error>> + Send;
}

impl Run {
    pub(super) async fn pursue(&mut self, goal: impl Goal) -> Result<(), Error> {
        let task = self.api().task.clone();
        retry(&task, &mut Pursuit(Steps { run: self, goal, refused: None })).await
    }

    async fn carry_out(&self, request: &Request) -> Result<bool, google::Error> {
        match self.address().scope.service() {
            Service::Compute => self.api().carry_out(self.address(), request).await,
            Service::Container => self.mutate_unnumbered(request).await.map(|_| true),
        }
    }

    pub(super) async fn follow_up(&mut self) -> Result<(), Error> {
        self.pursue(FollowedUp { is_fresh: true }).await
    }
}

/// Steps until the goal is reached. A conflict or a lost operation leads to another round.
struct Pursuit<'a, G>(Steps<'a, G>);

impl<G: Goal> Repeat for Pursuit<'_, G> {
    type Output = Result<(), Error>;

    async fn once(&mut self) -> Result<(), Error> {
        let api = self.0.run.api().clone();
        wait(&api.task, api.pace(), &mut self.0).await
    }
}

struct Steps<'a, G> {
    run: &'a mut Run,
    goal: G,
    /// The object may have moved on by itself, so this refusal stands only if the next look asks for the same again.
    refused: Option<(Request, google::Error)>,
}

impl<G: Goal> Repeat for Steps<'_, G> {
    type Output = Result<Progress<()>, Error>;

    async fn once(&mut self) -> Self::Output {
        let step = self.goal.next(self.run).await?;
        match (step, self.refused.take()) {
            (Step::Done, _) => Ok(Progress::Done(())),
            (Step::Wait(status), _) => Ok(Progress::Pending(status)),
            (Step::Prepare(request, _), Some((refused, error))) if request == refused => Err(error.into()),
            (Step::Prepare(request, purpose), _) => {
                match self.run.carry_out(&request).await {
                    Err(error) if error.refusal().is_some() && error.calls_for_new_plan() == Retry::No => {
                        self.refused = Some((request, error));
                    }
                    outcome => _ = outcome?,
                }
                Ok(Progress::Pending(purpose.into()))
            }
            (Step::Last(request), _) => match self.run.carry_out(&request).await {
                Ok(false) => Ok(Progress::Pending("looking whether the last request took effect".into())),
                outcome => self.goal.conclude(self.run, outcome.map(drop)).await.map(Progress::Done),
            },
        }
    }
}

struct FollowedUp {
    is_fresh: bool,
}

impl Goal for FollowedUp {
    async fn next(&mut self, run: &mut Run) -> Result<Step, Error> {
        if !std::mem::take(&mut self.is_fresh) {
            run.observe().await?;
        }
        run.resource.follow_up(run).await
    }

    async fn conclude(&mut self, run: &mut Run, outcome: Result<(), google::Error>) -> Result<(), Error> {
        outcome?;
        run.observe().await
    }
}
