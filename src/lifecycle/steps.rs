//! Work that is decided one request at a time, each from a fresh read, so that it can be resumed at any point.

use super::{Error, Run};
use crate::google::{self, Request};
use crate::runtime::{Progress, Repeat, Retry, retry, wait};

/// What a resource asks for next.
pub enum NextStep {
    Done,
    /// With a line for the user on what is awaited.
    Wait(String),
    /// After this request, ask again. The text says what it is for.
    Prepare(Request, &'static str),
    /// The work is done when this request has succeeded.
    Last(Request),
}

pub(super) trait Procedure: Send {
    fn next(&mut self, run: &mut Run) -> impl Future<Output = Result<NextStep, Error>> + Send;

    /// Says what the outcome of the last request means.
    fn conclude(
        &mut self,
        run: &mut Run,
        outcome: Result<(), google::Error>,
    ) -> impl Future<Output = Result<(), Error>> + Send;
}

/// Takes steps until the procedure is done. After a conflict or a lost operation it starts over.
pub(super) async fn run_steps(run: &mut Run, procedure: impl Procedure) -> Result<(), Error> {
    let task = run.api().task.clone();
    retry(&task, &mut AllSteps(OneStep { run, procedure, refused: None })).await
}

/// Does what the object still needs after an insert or an update.
pub(super) async fn follow_up(run: &mut Run) -> Result<(), Error> {
    run_steps(run, FollowUp { is_fresh: true }).await
}

/// Waits until the object, which the run has just read, shows the outcome of what an earlier run has begun.
pub(super) async fn settle(run: &mut Run) -> Result<(), Error> {
    let api = run.api().clone();
    wait(&api.task, api.pace(), &mut Settle(run)).await
}

struct Settle<'a>(&'a mut Run);

impl Repeat for Settle<'_> {
    type Output = Result<Progress<()>, Error>;

    async fn once(&mut self) -> Self::Output {
        let work = |run: &Run| run.resource.requests().work_under_way(run.object());
        if work(self.0).is_some() {
            self.0.observe().await?;
        }
        Ok(work(self.0).map_or(Progress::Done(()), Progress::Pending))
    }
}

struct AllSteps<'a, P>(OneStep<'a, P>);

impl<P: Procedure> Repeat for AllSteps<'_, P> {
    type Output = Result<(), Error>;

    async fn once(&mut self) -> Result<(), Error> {
        let api = self.0.run.api().clone();
        wait(&api.task, api.pace(), &mut self.0).await
    }
}

struct OneStep<'a, P> {
    run: &'a mut Run,
    procedure: P,
    /// The object may have moved on by itself, so this refusal stands only if the next step is the same request.
    refused: Option<(Request, google::Error)>,
}

async fn send(run: &Run, request: &Request) -> Result<(), google::Error> {
    run.api().mutate(run.address(), request).await.map(drop)
}

impl<P: Procedure> OneStep<'_, P> {
    async fn prepare(&mut self, request: Request) -> Result<(), Error> {
        match send(self.run, &request).await {
            Ok(()) => {}
            Err(error) if needs_a_read(&request, &error) => {}
            Err(error) if error.refusal().is_some() && error.calls_for_new_plan() == Retry::No => {
                self.refused = Some((request, error));
            }
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }
}

impl<P: Procedure> Repeat for OneStep<'_, P> {
    type Output = Result<Progress<()>, Error>;

    async fn once(&mut self) -> Self::Output {
        let step = self.procedure.next(self.run).await?;
        match (step, self.refused.take()) {
            (NextStep::Done, _) => Ok(Progress::Done(())),
            (NextStep::Wait(status), _) => Ok(Progress::Pending(status)),
            (NextStep::Prepare(request, _), Some((refused, error))) if request == refused => Err(error.into()),
            (NextStep::Prepare(request, purpose), _) => {
                self.prepare(request).await?;
                Ok(Progress::Pending(purpose.into()))
            }
            (NextStep::Last(request), _) => match send(self.run, &request).await {
                Err(error) if needs_a_read(&request, &error) => {
                    Ok(Progress::Pending("looking whether the last request took effect".into()))
                }
                outcome => self.procedure.conclude(self.run, outcome).await.map(Progress::Done),
            },
        }
    }
}

/// Whether only the next step's read can tell what became of the request.
fn needs_a_read(request: &Request, error: &google::Error) -> bool {
    request.is_exempt_from_request_id() && error.leaves_outcome_unknown()
}

struct FollowUp {
    /// The run has just read the object.
    is_fresh: bool,
}

impl Procedure for FollowUp {
    async fn next(&mut self, run: &mut Run) -> Result<NextStep, Error> {
        if !std::mem::take(&mut self.is_fresh) {
            run.observe().await?;
        }
        run.resource.requests().follow_up(run).await
    }

    async fn conclude(&mut self, run: &mut Run, outcome: Result<(), google::Error>) -> Result<(), Error> {
        outcome?;
        run.observe().await
    }
}
