//! Each fault at each request of each step of each resource.

use std::time::Duration;

use jiff::Timestamp;
use reqwest::Method;
use tokio::time::Instant;

use super::catalogue::{Fault, faults};
use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Create,
    Update,
    Delete,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Read,
    Mutation { has_request_id: bool },
}

/// A step as it goes without a fault.
struct Rehearsal {
    subject: Subject,
    step: Step,
    requests: Vec<Kind>,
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

#[tokio::test(start_paused = true)]
async fn create() {
    run(Step::Create).await;
}

#[tokio::test(start_paused = true)]
async fn update() {
    run(Step::Update).await;
}

#[tokio::test(start_paused = true)]
async fn delete() {
    run(Step::Delete).await;
}

/// A provider that is slow to end holds Pulumi up after Ctrl-C.
#[tokio::test(start_paused = true)]
async fn cancelling_at_any_request_ends_the_step_within_two_seconds() {
    for step in [Step::Create, Step::Update, Step::Delete] {
        for subject in subjects() {
            let Rehearsal { subject, requests, .. } = Bench::start().await.rehearse(subject, step).await;
            for request in 0..requests.len() {
                let bench = Bench::start().await;
                let supporting = subject.objects(&bench.cloud, &[]).await;
                let mut web = bench.set_stage(&subject, step).await;
                let hang = json!({ "skip": request, "times": 0, "fault": { "kind": "hang", "after": true } });
                bench.cloud.inject(hang).await;
                let cancel = async {
                    let has_fired = async || {
                        bench.cloud.control(Method::GET, "faults", Json::Null).await["faults"][0]["fired"] != 0
                    };
                    eventually("the request hangs", has_fired).await;
                    bench.plugin.client().cancel(()).await.unwrap();
                    Instant::now()
                };
                let (outcome, cancelled) = tokio::join!(take(step, &subject, &mut web), cancel);
                let taken = cancelled.elapsed();
                assert!(
                    taken < Duration::from_secs(2),
                    "{taken:?} at request {request} of {step:?} of {}: {outcome:?}",
                    subject.token
                );
                bench.cloud.clear_faults().await;
                let objects = subject.objects(&bench.cloud, &supporting).await;
                let is_known = |id| ids_in_state(&web).contains(id);
                assert!(
                    objects.iter().all(is_known),
                    "an orphan at request {request} of {step:?} of {}",
                    subject.token
                );
            }
        }
    }
}

/// In one process a lost reply is only a value. Here the connection really breaks, or falls silent.
#[tokio::test]
async fn an_insert_whose_reply_is_lost_on_a_real_socket_takes_effect_once() {
    for subject in subjects().into_iter().filter(|subject| [ZONAL, NODE_POOL, GKE_CLUSTER].contains(&subject.token)) {
        let bench = Bench::start().await;
        let rehearsal = bench.rehearse(subject, Step::Create).await;
        let request = rehearsal.requests.iter().position(|kind| *kind != Kind::Read).unwrap();
        let loses_reply =
            |fault: &Fault| fault.is("truncated") || (fault.strike["after"] == true && !fault.is("status"));
        let losses: Vec<_> = faults().into_iter().filter(|fault| fault.is_survivable && loses_reply(fault)).collect();
        assert_eq!(losses.len(), 3);
        for fault in losses {
            let case = Case { request, fault, repeated_request_id: "first-operation", reverts: false };
            Bench::start().await.play(&rehearsal, &case).await;
        }
    }
}

async fn run(step: Step) {
    let mut lacks_request_id = false;
    for subject in subjects_for(step) {
        let bench = Bench::start().await;
        let rehearsal = bench.rehearse(subject, step).await;
        let cases = rehearsal.cases();
        println!("{} cases for {}", cases.len(), rehearsal.subject.token);
        // Each batch gets a new cloud, since its list of operations grows with every case.
        for batch in cases.chunks(40) {
            let bench = Bench::start().await;
            for case in batch {
                bench.play(&rehearsal, case).await;
            }
        }
        let is_compute = !rehearsal.subject.is_gkes();
        lacks_request_id |= is_compute && rehearsal.requests.contains(&Kind::Mutation { has_request_id: false });
    }
    if step != Step::Create && subjects().iter().any(|subject| subject.token == CONFIG) {
        assert!(lacks_request_id, "no call to Compute Engine lacks a request id");
    }
}

/// A config that leaves its VM behind is deleted by other calls, which take no request id.
fn subjects_for(step: Step) -> Vec<Subject> {
    let leaving_its_vm = |mut subject: Subject| {
        let settings = json!({ "removeInstanceOnDestroy": null, "removeInstanceStateOnDestroy": true });
        subject.before = with(&subject.before, settings);
        subject
    };
    let configs = subjects().into_iter().filter(|subject| step == Step::Delete && subject.token == CONFIG);
    subjects().into_iter().chain(configs.map(leaving_its_vm)).collect()
}

impl Rehearsal {
    fn cases(&self) -> Vec<Case> {
        let mut cases = Vec::new();
        for (request, &kind) in self.requests.iter().enumerate() {
            let readings = if kind == (Kind::Mutation { has_request_id: true }) {
                &["first-operation", "conflict"][..]
            } else {
                &["first-operation"]
            };
            for fault in faults().into_iter().filter(|fault| kind != Kind::Read || !fault.strikes_operation()) {
                let case =
                    |repeated_request_id, reverts| Case { request, fault: fault.clone(), repeated_request_id, reverts };
                cases.extend(readings.iter().map(|reading| case(reading, false)));
                cases.extend((self.step == Step::Update && fault.aftermath.is_some()).then(|| case(readings[0], true)));
            }
        }
        cases
    }

    fn mutations_among_first(&self, count: usize) -> usize {
        self.requests.iter().take(count).filter(|kind| **kind != Kind::Read).count()
    }
}

async fn take(step: Step, subject: &Subject, web: &mut Deployment) -> Result<(), String> {
    match step {
        Step::Create | Step::Update => web.up(&subject.after).await,
        Step::Delete if web.saved.is_some() => web.destroy().await,
        Step::Delete => Ok(()),
    }
}

fn kind_of(request: &Json) -> Kind {
    if only_reads(request) {
        Kind::Read
    } else {
        Kind::Mutation { has_request_id: request["query"]["requestId"].is_string() }
    }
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
        let requests: Vec<_> = sent.iter().map(kind_of).collect();
        assert!(requests.iter().any(|kind| *kind != Kind::Read), "{step:?} of {} changes nothing", subject.token);
        let has_mark = sent.iter().any(has_creation_mark);
        Rehearsal { end: self.settings(&subject, &web).await, subject, step, requests, has_mark, start }
    }

    async fn play(&self, rehearsal: &Rehearsal, case: &Case) {
        let (cloud, Rehearsal { subject, step, .. }) = (&self.cloud, rehearsal);
        let supporting = subject.objects(cloud, &[]).await;
        let mut web = self.set_stage(subject, *step).await;
        let earlier = web.saved.clone();
        let began = clock::now();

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
            let effects = self.effects(rehearsal, began).await + usize::from(case.fault.is("operation-lost"));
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

    /// How many operations have started since `began` and did not fail, with a request id or without.
    async fn effects(&self, Rehearsal { subject, has_mark, .. }: &Rehearsal, began: Timestamp) -> usize {
        let sent = self.cloud.take_mutations().await;
        let operations = format!("{}/operations", subject.location());
        let listed = if subject.is_gkes() {
            self.cloud.get(&operations).await["operations"].take()
        } else {
            let newest = format!("{operations}?orderBy=creationTimestamp desc&maxResults={}", sent.len() + 1);
            self.cloud.get(&newest).await["items"].take()
        };
        let took_effect = |operation: &&Json| {
            let started: Timestamp = operation["startTime"].as_str().unwrap().parse().unwrap();
            started > began && operation["error"].is_null()
        };
        // An update that makes up for a failed create needs no mark, since state has the group, and so saves that patch.
        let is_unmarked_insert = |request: &Json| request["body"]["name"].is_string() && !has_creation_mark(request);
        let saves_a_patch = *has_mark && sent.iter().any(is_unmarked_insert);
        listed.as_array().into_iter().flatten().filter(took_effect).count() + usize::from(saves_a_patch)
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
        // So is a member that the insert cannot carry.
        let only_lacks = |key: &String, truth: &Saved| {
            differing_fields(&saved.outputs[key], &truth.outputs[key]).values().all(|[claimed, _]| claimed.is_null())
        };
        let is_unclaimed = |key: &&String| {
            in_doubt.contains(&json!(key))
                && (saved.outputs[key].is_null() || refreshed.saved.iter().any(|truth| only_lacks(key, truth)))
        };
        for property in subject.after.as_object().unwrap().keys().filter(|key| !is_unclaimed(key)) {
            let truths = earlier.into_iter().chain(&refreshed.saved).map(|truth| &truth.outputs[property]);
            assert!(truths.collect::<Vec<_>>().contains(&&saved.outputs[property]), "{property} after {label}");
        }
    }
}
