//! Each fault at each request of each step of each resource.

use std::cell::RefCell;
use std::collections::BTreeSet;

use futures_util::future::join_all;
use reqwest::Method;

use super::catalogue::{Fault, faults};
use crate::support::*;

/// Most of a case's time is a pause before a retry, so many run at once, each worker with a cloud of its own.
const WORKERS: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Create,
    Update,
    Delete,
}

/// A step as it goes without a fault.
struct Rehearsal {
    subject: Subject,
    step: Step,
    /// For each request, whether it is a mutation.
    requests: Vec<bool>,
    /// Whether it makes a group with the mark that a patch then takes off.
    has_mark: bool,
    /// The settings of the object before and after it, if there is one.
    start: Option<Json>,
    end: Option<Json>,
}

#[derive(Debug)]
struct Case {
    request: usize,
    fault: Fault,
    repeated_request_id: &'static str,
    /// After the fault the user goes back to the old program.
    reverts: bool,
}

struct Bench {
    cloud: Cloud,
    plugin: Plugin,
}

#[tokio::test]
async fn create() {
    run(Step::Create).await;
}

#[tokio::test]
async fn update() {
    run(Step::Update).await;
}

#[tokio::test]
async fn delete() {
    run(Step::Delete).await;
}

async fn run(step: Step) {
    let rehearsals =
        join_all(subjects().into_iter().map(async |subject| Bench::start().await.rehearse(subject, step).await)).await;
    let cases =
        rehearsals.iter().flat_map(|rehearsal| rehearsal.cases().into_iter().map(move |case| (rehearsal, case)));
    let queue = RefCell::new(cases.collect::<Vec<_>>());
    println!("{} cases", queue.borrow().len());
    let next = || queue.borrow_mut().pop();
    let worker = async |_| {
        let bench = Bench::start().await;
        while let Some((rehearsal, case)) = next() {
            bench.play(rehearsal, &case).await;
        }
    };
    join_all((0..WORKERS).map(worker)).await;
}

impl Rehearsal {
    fn cases(&self) -> Vec<Case> {
        let mut cases = Vec::new();
        for (request, &is_mutation) in self.requests.iter().enumerate() {
            // Only a mutation has an operation, and only one of Compute Engine's a request id to repeat.
            let readings = if is_mutation && self.subject.token != NODE_POOL {
                &["first-operation", "conflict"][..]
            } else {
                &["first-operation"]
            };
            for fault in faults().into_iter().filter(|fault| is_mutation || !fault.strikes_operation()) {
                let case =
                    |repeated_request_id, reverts| Case { request, fault: fault.clone(), repeated_request_id, reverts };
                cases.extend(readings.iter().map(|reading| case(reading, false)));
                cases.extend((self.step == Step::Update && fault.aftermath.is_some()).then(|| case(readings[0], true)));
            }
        }
        cases
    }

    fn mutations_among_first(&self, count: usize) -> usize {
        self.requests.iter().take(count).filter(|is_mutation| **is_mutation).count()
    }
}

async fn take(step: Step, subject: &Subject, web: &mut Deployment) -> Result<(), String> {
    match step {
        Step::Create | Step::Update => web.up(&subject.after).await,
        Step::Delete if web.saved.is_some() => web.destroy().await,
        Step::Delete => Ok(()),
    }
}

fn is_mutation(request: &Json) -> bool {
    let is_gkes = request["path"].as_str().unwrap().starts_with("/container/");
    request["query"]["requestId"].is_string() || (is_gkes && request["method"] != "GET")
}

fn has_creation_mark(request: &Json) -> bool {
    request["body"]["description"].as_str().is_some_and(|text| text.contains("[mig-creating]"))
}

fn ids_in_state(web: &Deployment) -> Vec<String> {
    web.saved.iter().chain(&web.replaced).map(|saved| saved.id.clone()).collect()
}

impl Bench {
    async fn start() -> Self {
        let cloud = Subject::cloud().await;
        Self { plugin: Plugin::start(&cloud).await, cloud }
    }

    async fn set_stage(&self, subject: &Subject, step: Step) -> Deployment {
        let mut web = self.plugin.resource(subject.token, "web");
        web.timeout = 120.0;
        if step != Step::Create {
            web.up(&subject.before).await.unwrap();
        }
        self.cloud.take_requests().await;
        web
    }

    async fn settings(&self, subject: &Subject, web: &Deployment) -> Option<Json> {
        Some(subject.settings(&self.cloud, &web.saved.as_ref()?.id).await)
    }

    async fn rehearse(&self, subject: Subject, step: Step) -> Rehearsal {
        let mut web = self.set_stage(&subject, step).await;
        let start = self.settings(&subject, &web).await;
        take(step, &subject, &mut web).await.unwrap();
        let sent = self.cloud.take_requests().await;
        let requests: Vec<_> = sent.iter().map(is_mutation).collect();
        assert!(requests.contains(&true), "{step:?} of {} changes nothing", subject.token);
        let has_mark = sent.iter().any(has_creation_mark);
        Rehearsal { end: self.settings(&subject, &web).await, subject, step, requests, has_mark, start }
    }

    async fn play(&self, rehearsal: &Rehearsal, case: &Case) {
        let (cloud, Rehearsal { subject, step, .. }) = (&self.cloud, rehearsal);
        let supporting = subject.objects(cloud, &[]).await;
        let mut web = self.set_stage(subject, *step).await;
        let (earlier, earlier_effects) = (web.saved.clone(), self.effects(rehearsal).await);

        self.arm(rehearsal, case).await;
        let outcome = take(*step, subject, &mut web).await;
        let label = format!("{step:?} of {}, {case:?}: {outcome:?}", subject.token);
        assert_eq!(cloud.control(Method::GET, "faults", Json::Null).await["faults"][0]["fired"], 1, "{label}");
        cloud.clear_faults().await;
        assert!(outcome.is_ok() || !case.fault.is_survivable, "{label}");

        if outcome.is_err() {
            let known = ids_in_state(&web);
            let objects = subject.objects(cloud, &supporting).await;
            assert!(objects.iter().all(|id| known.contains(id)), "an orphan among {objects:?} after {label}");
            if *step != Step::Delete {
                assert_claims_nothing_unapplied(subject, &web, earlier.as_ref(), &label).await;
            }
            let rerun = if case.reverts { web.up(&subject.before).await } else { take(*step, subject, &mut web).await };
            rerun.expect(&label);
        }

        let is_reverted = case.reverts && outcome.is_err();
        assert_eq!(subject.objects(cloud, &supporting).await, ids_in_state(&web), "{label}");
        let expected = if is_reverted { &rehearsal.start } else { &rehearsal.end };
        assert_eq!(self.settings(subject, &web).await, *expected, "{label}");
        if !is_reverted {
            let effects =
                self.effects(rehearsal).await - earlier_effects + usize::from(case.fault.is("operation-lost"));
            assert_eq!(effects, rehearsal.mutations_among_first(usize::MAX), "mutations carried out in {label}");
        }
        if web.saved.is_some() {
            web.assert_no_changes(if is_reverted { &subject.before } else { &subject.after }).await;
            web.destroy().await.unwrap();
        }
    }

    async fn arm(&self, rehearsal: &Rehearsal, Case { request, fault, repeated_request_id, .. }: &Case) {
        let patience = if fault.is("hang") { "2s" } else { "120s" };
        self.plugin.configure(&self.cloud, json!({ "requestTimeout": patience })).await.unwrap();
        self.cloud.set(json!({ "repeatedRequestId": repeated_request_id })).await;
        let skip = if fault.strikes_operation() { rehearsal.mutations_among_first(*request) } else { *request };
        self.cloud.inject(json!({ "skip": skip, "fault": fault.strike })).await;
        if let Some(aftermath) = &fault.aftermath {
            self.cloud.inject(json!({ "skip": skip, "times": 0, "fault": aftermath })).await;
        }
    }

    /// How many of the requests since the last call have an operation that did not fail. GKE's operations name no
    /// request, so all of those count.
    async fn effects(&self, Rehearsal { subject, has_mark, .. }: &Rehearsal) -> usize {
        if subject.token == NODE_POOL {
            let listed = self.cloud.get(&format!("{}/operations", subject.location())).await;
            return listed["operations"].as_array().unwrap().iter().filter(|one| one["error"].is_null()).count();
        }
        let sent = self.cloud.take_mutations().await;
        let ids: BTreeSet<_> = sent.iter().filter_map(|request| request["query"]["requestId"].as_str()).collect();
        if ids.is_empty() {
            return 0;
        }
        let location = subject.location();
        let newest = format!("{location}/operations?orderBy=creationTimestamp desc&maxResults={}", sent.len());
        let operations = self.cloud.get(&newest).await;
        let took_effect = |operation: &&Json| {
            operation["error"].is_null() && operation["clientOperationId"].as_str().is_some_and(|id| ids.contains(id))
        };
        // An update that makes up for a failed create needs no mark, since state has the group, and so saves that patch.
        let is_unmarked_insert = |request: &Json| request["body"]["name"].is_string() && !has_creation_mark(request);
        let saves_a_patch = *has_mark && sent.iter().any(is_unmarked_insert);
        operations["items"].as_array().into_iter().flatten().filter(took_effect).count() + usize::from(saves_a_patch)
    }
}

/// After a failure, each property in state is as it was or as Google has it, unless the whole resource is marked as
/// unconfirmed. And the work is still due, even if a refresh clears the engine's own mark.
async fn assert_claims_nothing_unapplied(subject: &Subject, web: &Deployment, earlier: Option<&Saved>, label: &str) {
    let Some(saved) = &web.saved else { return };
    let mut refreshed = web.clone();
    refreshed.refresh().await.expect(label);
    if refreshed.saved.is_some() {
        assert!(!web.replaced.is_empty() || refreshed.plan(&subject.after).await.unwrap().changes, "{label}");
    }
    if saved.outputs["__mig"]["unfinished"]["insert"].is_null() {
        // A value that takes two calls to set is missing between them. State may say so if it marks it as in doubt.
        let in_doubt = saved.outputs["__mig"]["unfinished"]["inDoubt"].as_array().cloned().unwrap_or_default();
        let is_unclaimed = |key: &&String| saved.outputs[key].is_null() && in_doubt.contains(&json!(key));
        for property in subject.after.as_object().unwrap().keys().filter(|key| !is_unclaimed(key)) {
            let truths = earlier.into_iter().chain(&refreshed.saved).map(|truth| &truth.outputs[property]);
            assert!(truths.collect::<Vec<_>>().contains(&&saved.outputs[property]), "{property} after {label}");
        }
    }
}
