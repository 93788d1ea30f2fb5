//! What must hold of a diff for any valid program of any resource. The programs are generated from fixed seeds.

use futures_util::future::join_all;

use crate::support::*;

const PROGRAMS: usize = 30;

pub async fn for_each_subject(property: impl AsyncFn(&Subject, &Cloud, &Plugin)) {
    let run = async |subject| {
        let cloud = Subject::cloud().await;
        property(&subject, &cloud, &Plugin::start(&cloud).await).await;
    };
    join_all(subjects().into_iter().map(run)).await;
}

/// False if the preview refuses or doubts the program, as it does when a value that stays live clashes with a new one.
/// Any other failure fails the test.
async fn moves(plugin: &Plugin, web: &mut Deployment, program: &Json) -> bool {
    let before = web.inputs().clone();
    plugin.take_log();
    let is_allowed = web.preview(program).await.is_ok() && !plugin.take_diagnostics().contains("Google may refuse it");
    if is_allowed {
        web.up(program).await.unwrap_or_else(|error| panic!("{error}\nfrom {before}\nto {program}"));
    }
    is_allowed
}

#[test]
fn every_resource_in_the_schema_is_a_subject() {
    let mut tokens: Vec<_> = subjects().iter().map(|subject| subject.token).collect();
    // It has no object at Google. The simulation of fleets tests its diffs and secrets.
    tokens.push(FLEET);
    // It is only there to be refused.
    tokens.push(REGISTRY);
    tokens.sort_unstable();
    assert_eq!(mig::resources::schema()["resources"].as_object().unwrap().keys().collect::<Vec<_>>(), tokens);
}

#[tokio::test(start_paused = true)]
async fn a_deployed_program_shows_no_diff_nor_after_a_refresh_or_an_import() {
    for_each_subject(async |subject, _, plugin| {
        for program in subject.programs(plugin, PROGRAMS).await {
            let mut web = plugin.deploy(subject.token, &program).await;
            web.assert_no_changes(&program).await;
            assert_eq!(web.refresh().await.unwrap(), Plan::default(), "{program}");
            web.assert_no_changes(&program).await;

            let mut imported = plugin.resource(subject.token, "web");
            let generated = imported.import(web.id()).await.unwrap();
            imported.assert_no_changes(&generated).await;
            imported.assert_no_changes(&program).await;
            web.destroy().await.unwrap();
        }
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn nothing_that_google_fills_in_reorders_or_respells_is_a_difference_even_after_an_import() {
    for_each_subject(async |subject, cloud, plugin| {
        cloud.set(json!({ "fillsIn": true })).await;
        let reaching_every_input = subject.every_input(plugin).await.into_iter().map(|(program, _)| program);
        for program in subject.programs(plugin, PROGRAMS).await.into_iter().chain(reaching_every_input) {
            let mut web = plugin.deploy(subject.token, &program).await;
            assert_eq!(web.refresh().await.unwrap(), Plan::default(), "{program}");
            web.assert_no_changes(&program).await;

            let mut imported = plugin.resource(subject.token, "web");
            let generated = imported.import(web.id()).await.unwrap();
            imported.assert_no_changes(&generated).await;
            imported.assert_no_changes(&program).await;
            // The engine now saves the program's inputs.
            imported.up(&program).await.unwrap();
            assert_eq!(imported.refresh().await.unwrap(), Plan::default(), "{program}");
            imported.assert_no_changes(&program).await;
            web.destroy().await.unwrap();
        }
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn an_update_leaves_what_a_create_would() {
    for_each_subject(async |subject, cloud, plugin| {
        let mut compared = 0;
        for pair in subject.programs(plugin, PROGRAMS).await.windows(2) {
            let (from, to) = (&pair[0], &pair[1]);
            let mut web = plugin.deploy(subject.token, from).await;
            if moves(plugin, &mut web, to).await {
                web.assert_no_changes(to).await;
                let updated = subject.settings(cloud, web.id()).await;
                web.destroy().await.unwrap();
                web.up(to).await.unwrap();
                let created = subject.settings(cloud, web.id()).await;

                let asked = subject.significant(web.inputs());
                let [updated, created] = [updated, created].map(|mut object| {
                    for (_, field) in subject.kept.iter().filter(|(input, _)| asked.pointer(input).is_none()) {
                        object.pointer_mut(field).map(Json::take);
                    }
                    subject.significant(&object)
                });
                assert_eq!(differing_fields(&updated, &created), Default::default(), "\nfrom {from}\nto {to}");
                compared += 1;
            }
            web.destroy().await.unwrap();
        }
        assert!(compared > PROGRAMS / 2, "{}: only {compared} updates were allowed", subject.token);
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn an_unknown_at_any_path_counts_as_a_change() {
    for_each_subject(async |subject, cloud, plugin| {
        for (program, places) in subject.every_input(plugin).await {
            let mut web = plugin.deploy(subject.token, &program).await;
            cloud.take_requests().await;
            for place in &places {
                let unsure = replaced(&program, place, unknown());
                let plan = web.plan(&unsure).await.expect(place);
                assert!(plan.paths.keys().any(|path| path.starts_with(root_of(place))), "{place}: {plan:?}");
                for deployment in [&web, &plugin.resource(subject.token, "web")] {
                    let preview = deployment.preview(&unsure).await;
                    // A trigger that the group's limits cannot carry out is refused, whether it is unknown or changed.
                    if preview.is_err() && place.ends_with("Trigger") {
                        assert_eq!(preview, deployment.preview(&replaced(&program, place, json!("other"))).await);
                        continue;
                    }
                    let predicted = preview.expect(place)[root_of(place)].to_string();
                    assert!(predicted.contains(&unknown().to_string()), "{place} is predicted as {predicted}");
                }
            }
            assert_eq!(cloud.take_mutations().await, [] as [Json; 0]);
            web.destroy().await.unwrap();
        }
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_secret_at_any_path_stays_secret_and_neither_makes_nor_hides_a_change() {
    for_each_subject(async |subject, cloud, plugin| {
        let other = plugin.deploy(subject.token, &subject.before).await;
        for (program, places) in subject.every_input(plugin).await {
            let mut open = plugin.deploy(subject.token, &program).await;
            let open_plan = other.plan(&program).await.unwrap();
            cloud.take_requests().await;
            // An empty block, or a zero that means "none", is no input at all. What stands there then is nobody's secret.
            let is_input = |place: &&String| {
                let given = program.pointer(place).unwrap();
                *given != json!({}) && (*given != 0 || open.inputs().pointer(place).is_some())
            };
            for place in places.iter().filter(is_input) {
                let hidden = replaced(&program, place, secret(program.pointer(place).unwrap().clone()));
                let plan = other.plan(&hidden).await.expect(place);
                assert_eq!(plan.replaces, open_plan.replaces, "{place}");
                for path in open_plan.paths.keys() {
                    assert!(plan.paths.keys().any(|shown| path.starts_with(shown)), "{place} hides {path}: {plan:?}");
                }

                let mut web = open.clone();
                let shows = |tree: &Json| subject.significant(&in_the_open(tree)).pointer(place).cloned();
                let assert_hidden = |tree: &Json| assert_eq!(shows(tree).unwrap_or_default(), Json::Null, "{place}");
                web.up(&hidden).await.expect(place);
                [web.inputs(), web.outputs()].into_iter().for_each(assert_hidden);
                assert_eq!(web.refresh().await.unwrap(), Plan::default(), "{place}");
                [web.inputs(), web.outputs()].into_iter().for_each(assert_hidden);
                web.assert_no_changes(&hidden).await;
            }
            assert_eq!(cloud.take_mutations().await, [] as [Json; 0]);
            open.destroy().await.unwrap();
        }
    })
    .await;
}

/// Somebody else gives one property the value that the next program has for it.
#[tokio::test(start_paused = true)]
async fn a_change_made_elsewhere_shows_on_refresh_and_the_next_up_repairs_it() {
    for_each_subject(async |subject, cloud, plugin| {
        let web = plugin.deploy(subject.token, &subject.before).await;
        let is_immutable = web.plan(&subject.after).await.unwrap().replaces;
        let mut repaired = 0;
        for (index, pair) in subject.programs(plugin, PROGRAMS).await.windows(2).enumerate() {
            // A resource with few properties needs more programs for as many changes.
            if index >= PROGRAMS / 5 - 1 && (is_immutable || repaired > PROGRAMS / 5) {
                break;
            }
            let program = &pair[0];
            for property in program.as_object().unwrap().keys().filter(|key| program[key] != pair[1][key]) {
                let meddled = with(program, json!({ property: pair[1][property] }));
                repaired += usize::from(drifts_and_is_repaired(subject, plugin, program, &meddled).await);
            }
        }
        assert!(is_immutable || repaired > PROGRAMS / 5, "{}: only {repaired} changes were made", subject.token);

        // What can be done to any object is to delete it.
        let (mut web, settings) = (web.clone(), subject.settings(cloud, web.id()).await);
        subject.delete(cloud, web.id()).await;
        web.refresh().await.unwrap();
        assert!(web.saved.is_none());
        web.up(&subject.before).await.unwrap();
        assert_eq!(subject.settings(cloud, web.id()).await, settings);
    })
    .await;
}

/// False if `meddled` cannot be applied in place, or changes nothing that `program` sets.
async fn drifts_and_is_repaired(subject: &Subject, plugin: &Plugin, program: &Json, meddled: &Json) -> bool {
    let mut web = plugin.deploy(subject.token, program).await;
    let asked = subject.significant(&revealed(web.inputs()));
    let is_ours = |place: &String| {
        let value = asked.pointer(place).unwrap();
        !value.is_array() && !value.is_object() && !subject.yielding.contains(&without_indexes(place).as_str())
    };
    let places: Vec<_> = pointers(&asked).into_iter().filter(is_ours).collect();
    let held = |web: &Deployment| {
        let outputs = revealed(web.outputs());
        places.iter().map(|place| (place, outputs.pointer(place).cloned())).collect::<Vec<_>>()
    };
    let (original, mut is_repaired) = (held(&web), false);

    if web.plan(meddled).await.is_ok_and(|plan| !plan.replaces) && moves(plugin, &mut web.clone(), meddled).await {
        let drift = web.refresh().await.unwrap();
        if held(&web) != original {
            assert!(drift.changes && web.plan(program).await.unwrap().changes, "from {program}\nto {meddled}");
            is_repaired = moves(plugin, &mut web, program).await;
        }
    }
    if is_repaired {
        assert_eq!(web.refresh().await.unwrap(), Plan::default(), "from {program}\nto {meddled}");
        assert_eq!(held(&web), original, "from {program}\nto {meddled}");
    }
    web.destroy().await.unwrap();
    is_repaired
}
