//! Groups that join and leave a fleet, and what a group does by itself.

use serde_json::{Value as Json, json};

use super::cases::{BAD, GOOD};
use super::program::{Program, SIZE};
use super::stack::{Options, Stack};
use crate::support::{Deployment, FLEET, MARKER, assert_mentions, has_secret, in_the_open, secret, unknown};

/// The first wave has the release, and the second a canary.
async fn held() -> Stack {
    let mut stack = Stack::deploy(0, &Program { holds: true, ..Program::usual() }).await;
    stack.up(&stack.first.on(BAD)).await;
    stack
}

fn releases(groups: &[Deployment]) -> Vec<Json> {
    groups.iter().map(|group| group.outputs()["release"].clone()).collect()
}

#[tokio::test(start_paused = true)]
async fn joining_leaving_and_deleting_the_fleet_move_no_vm() {
    let mut stack = Stack::deploy(0, &Program::usual()).await;
    let program = stack.first.on(GOOD);
    stack.up(&program).await.assert_succeeded();
    let alone = json!({ "releasedByFleet": false, "rollout": { "bakeSec": 1 } });
    let left = program.edited(|program| program.groups[1].wave = 0);
    let first = stack.up(&left).await;
    assert_eq!(first.groups[1].group["description"], "ours");
    for program in [left.edited(|program| program.groups[1].more = Some(alone)), program.clone()] {
        stack.up(&program).await.assert_succeeded();
        assert!(!stack.preview(&program).await.unwrap().1);
    }
    stack.open(&program).await.1.destroy().await.unwrap();
    assert_eq!(stack.moves_since(&first).await, [0; 4]);
    assert!(stack.snapshots().await.iter().all(|live| live.group["description"] == "ours"));
}

#[tokio::test(start_paused = true)]
async fn a_group_that_leaves_an_open_release_is_rolled_back_and_so_are_all_when_the_fleet_is_deleted() {
    let mut stack = held().await;
    stack.up(&stack.first.on(BAD).edited(|program| program.groups[1].wave = 0)).await;
    assert_eq!((stack.spread().await, stack.journals().await), (vec![SIZE, 0, 1, 0], 3));

    let (groups, mut fleet, said) = stack.open(&stack.first).await;
    fleet.destroy().await.unwrap();
    assert_mentions(&said(), &["nothing carries out now"]);
    assert_eq!((stack.spread().await, stack.journals().await), (vec![0; 4], 0));
    for mut group in groups {
        group.destroy().await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_fleet_can_be_deleted_although_a_group_is_gone_or_has_no_way_back() {
    let stack = held().await;
    assert_eq!(stack.world.compute("DELETE", &stack.first.groups[2].id(), Json::Null).await.0, 200);
    let all_new = json!({ "versions": [{ "instanceTemplate": "projects/shop/global/instanceTemplates/good-1" }] });
    assert_eq!(stack.world.compute("PATCH", &stack.first.groups[0].id(), all_new).await.0, 200);
    assert_eq!(stack.world.compute("DELETE", "projects/shop/global/instanceTemplates/good-0", Json::Null).await.0, 200);
    tokio::time::sleep(std::time::Duration::from_secs(900)).await;
    let (_, mut fleet, said) = stack.open(&stack.first).await;
    fleet.destroy().await.unwrap();
    assert_mentions(
        &said(),
        &["us-central1/web: it leaves the fleet, and any release of it stays unfinished", "no longer exists"],
    );
}

#[tokio::test(start_paused = true)]
async fn a_group_that_drops_the_flag_takes_over_its_open_release_with_the_right_way_back() {
    let mut stack = held().await;
    let alone = stack.first.edited(|program| {
        program.groups.iter_mut().for_each(|group| group.wave -= 1);
        program.groups[0].more = Some(json!({ "releasedByFleet": false }));
    });
    stack.up(&alone).await.assert_succeeded();
    assert_eq!((stack.spread().await, stack.journals().await), (vec![0; 4], 0));
}

#[tokio::test(start_paused = true)]
async fn a_release_without_a_fleet_is_warned_of_until_a_new_fleet_carries_it_out() {
    let mut stack = Stack::deploy(0, &Program::usual()).await;
    stack.open(&stack.first).await.1.destroy().await.unwrap();
    stack.fleet = None;
    let program = stack.first.on(GOOD).edited(|program| program.groups[0].secret = Some(1));
    stack.preview(&program).await.unwrap();
    let (mut groups, _, said) = stack.open(&program).await;
    groups[0].up(&program.groups[0].inputs()).await.unwrap();
    groups[0].assert_no_changes(&program.groups[0].inputs()).await;
    assert_eq!((said().matches("no FleetRollout has this group").count(), stack.spread().await), (2, vec![0; 4]));

    stack.groups[0] = groups.remove(0).saved;
    stack.up(&program).await.assert_succeeded();
    assert!(!stack.preview(&program).await.unwrap().0.contains("no FleetRollout"));
    stack.assert_sound().await;
}

#[tokio::test(start_paused = true)]
async fn a_group_is_refused_twice_in_one_fleet_and_in_a_second() {
    let stack = Stack::deploy(0, &Program::usual()).await;
    let (groups, fleet, _) = stack.open(&stack.first).await;
    let release = &releases(&groups)[0];
    for (listed, expected) in [
        (json!([release, release]), "list each group once"),
        (json!([groups[0].id()]), "must be the output `release`"),
        (json!([""]), "set releasedByFleet"),
    ] {
        assert_mentions(&fleet.check(&json!({ "waves": [{ "groups": listed }] })).await.unwrap_err(), &[expected]);
    }
    let (mut second, inputs) =
        (Deployment::new(fleet.client.clone(), FLEET, "second"), json!({ "waves": [{ "groups": [release] }] }));
    assert_mentions(&second.preview(&inputs).await.unwrap_err(), &["belongs to the FleetRollout release-"]);
    assert_mentions(&second.up(&inputs).await.unwrap_err(), &["can be in one only"]);
    assert!(second.saved.is_none());
    assert_mentions(&stack.snapshots().await[0].group["description"].to_string(), &["[mig-fleet]"]);
}

#[tokio::test(start_paused = true)]
async fn a_group_applies_at_once_what_disrupts_no_vm_and_keeps_its_place_in_the_fleet() {
    let stack = Stack::deploy(0, &Program::usual()).await;
    let more = json!({ "description": "new", "targetSize": 7, "autoHealingPolicies": { "healthCheck": "alive", "initialDelaySec": 99 } });
    let program = stack.first.edited(|program| program.groups[0].more = Some(more));
    stack.open(&program).await.0[0].up(&program.groups[0].inputs()).await.unwrap();
    let live = &stack.snapshots().await[0].group;
    assert_eq!([&live["targetSize"], &live["autoHealingPolicies"][0]["initialDelaySec"]], [7, 99]);
    assert!(live["description"].as_str().unwrap().starts_with("new\n[mig-fleet]"));
}

#[tokio::test(start_paused = true)]
async fn a_held_release_reaches_no_vm_by_a_larger_size_or_by_a_replacement() {
    let mut stack = held().await;
    let larger =
        |program: &Program| program.edited(|program| program.groups[1].more = Some(json!({ "targetSize": 8 })));
    assert_mentions(stack.up(&larger(&stack.first.on(BAD))).await.error(), &["failed its gate before"]);
    let renamed =
        stack.first.on(BAD).edited(|program| program.groups[2].more = Some(json!({ "baseInstanceName": "other" })));
    assert_mentions(&stack.preview(&renamed).await.unwrap_err(), &["would give it to every VM"]);
    assert_eq!(stack.spread().await, [SIZE, 1, 1, 0]);

    let reverted = stack.up(&larger(&stack.first)).await;
    reverted.assert_succeeded();
    assert_eq!((stack.spread().await, &reverted.groups[1].group["targetSize"]), (vec![0; 4], &json!(8)));
    assert!(!stack.preview(&larger(&stack.first)).await.unwrap().1);
}

#[tokio::test(start_paused = true)]
async fn a_template_that_someone_else_set_is_undone_by_the_fleet_through_its_gates() {
    let mut stack = Stack::deploy(0, &Program::usual()).await;
    stack.world.prepare(&stack.first.on(GOOD).groups[0]).await;
    let theirs = json!({ "versions": [{ "instanceTemplate": "projects/shop/global/instanceTemplates/good-1" }] });
    assert_eq!(stack.world.compute("PATCH", &stack.first.groups[0].id(), theirs).await.0, 200);
    tokio::time::sleep(std::time::Duration::from_secs(900)).await;
    let program = stack.first.edited(|program| program.groups[0].more = Some(json!({ "description": "new" })));
    let run = stack.up_with(&program, Options { refreshes: true, ..Options::default() }).await;
    run.assert_succeeded();
    assert_mentions(&run.text(), &["wave 1/3, us-central1/web: stage 1/3: 1/6 updated"]);
    assert_eq!(stack.spread().await, [0; 4]);
}

#[tokio::test(start_paused = true)]
async fn a_release_that_is_published_as_its_fleet_is_deleted_is_warned_of_then_and_later() {
    let stack = Stack::deploy(0, &Program::usual()).await;
    let program = stack.first.on(GOOD);
    stack.preview(&program).await.unwrap();
    let (mut groups, mut fleet, said) = stack.open(&program).await;
    groups[0].up(&program.groups[0].inputs()).await.unwrap();
    fleet.destroy().await.unwrap();
    groups[0].assert_no_changes(&program.groups[0].inputs()).await;
    assert_mentions(
        &said(),
        &["us-central1/web: it leaves the fleet without the release", "no FleetRollout has this group"],
    );
}

#[tokio::test(start_paused = true)]
async fn a_secret_that_the_program_makes_plain_stays_secret_while_the_group_has_it() {
    let mut stack = Stack::deploy(0, &Program::usual().edited(|program| program.groups[0].secret = Some(1))).await;
    for description in ["one", "two"] {
        let more = json!({ "description": description, "allInstancesConfig": { "metadata": { "token": "a-path" } } });
        let run = stack.up(&stack.first.edited(|program| program.groups[0].more = Some(more))).await;
        run.assert_succeeded();
        assert!(!in_the_open(&run.state).to_string().contains(MARKER));
    }
}

#[tokio::test(start_paused = true)]
async fn nothing_is_pending_after_the_revert_of_a_held_release() {
    let mut stack = held().await;
    stack.up(&stack.first.clone()).await.assert_succeeded();
    let (_, mut fleet, said) = stack.open(&stack.first).await;
    fleet.destroy().await.unwrap();
    assert_eq!(said(), "");
}

#[tokio::test(start_paused = true)]
async fn an_unknown_or_a_secret_at_any_place_of_a_fleet_is_a_change_and_is_previewed() {
    let stack = Stack::deploy(0, &Program::usual()).await;
    let (groups, mut fleet, _) = stack.open(&stack.first).await;
    let program = stack.first.fleet_inputs(&releases(&groups));
    for place in [
        "/waves",
        "/waves/1",
        "/waves/1/groups",
        "/waves/1/groups/0",
        "/waves/0/bakeSec",
        "/rollout",
        "/rollout/stages",
    ] {
        let with_value = |value: Json| {
            let mut inputs = program.clone();
            *inputs.pointer_mut(place).unwrap() = value;
            inputs
        };
        assert!(fleet.plan(&with_value(unknown())).await.unwrap().changes, "{place}");
        fleet.preview(&with_value(unknown())).await.expect(place);

        let hidden = with_value(secret(program.pointer(place).unwrap().clone()));
        fleet.up(&hidden).await.expect(place);
        fleet.assert_no_changes(&hidden).await;
        assert!(has_secret(&fleet.outputs()[place.split('/').nth(1).unwrap()]), "{place}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_fleets_state_has_no_secret_that_a_group_keeps_to_itself() {
    let more = json!({ "description": secret(MARKER), "namedPorts": [{ "name": secret(MARKER), "port": 80 }] });
    let mut stack = Stack::deploy(0, &Program::usual().edited(|program| program.groups[0].more = Some(more))).await;
    let program = stack.first.on(GOOD);
    for refreshes in [false, true] {
        let run = stack.up_with(&program, Options { refreshes, ..Options::default() }).await;
        run.assert_succeeded();
        assert!(!in_the_open(&run.state).to_string().contains(MARKER));
    }
    assert!(!stack.preview(&program).await.unwrap().1);
}

#[tokio::test(start_paused = true)]
async fn a_replacement_is_no_way_past_the_fleet_for_a_new_template() {
    let stack = Stack::deploy(0, &Program::usual()).await;
    let renamed = |program: &Program| {
        program.edited(|program| program.groups[2].more = Some(json!({ "baseInstanceName": "other" })))
    };
    let refusal = stack.preview(&renamed(&stack.first.on(GOOD))).await.unwrap_err();
    assert_mentions(&refusal, &["past its fleet's waves and gates", "separate runs"]);

    let (groups, fleet, said) = stack.open(&stack.first).await;
    let mut releases = releases(&groups);
    groups[2].preview(&renamed(&stack.first).groups[2].inputs()).await.unwrap();
    releases[2] = unknown();
    fleet.preview(&stack.first.fleet_inputs(&releases)).await.unwrap();
    assert_mentions(&said(), &["without its fleet's stages", "wave 2: 1 group not known yet, or still to be made"]);
}

#[tokio::test(start_paused = true)]
async fn an_approval_does_not_cover_a_group_that_joins_the_wave_later() {
    let mut stack = Stack::deploy(0, &Program { approved_wave: Some(1), ..Program::usual() }).await;
    let approval = stack.up(&stack.first.on(GOOD)).await.status()["approval"].clone();
    let moved = stack.first.on(GOOD).edited(|program| {
        program.more = Some(json!({ "approval": approval }));
        program.groups[1].wave = 1;
    });
    assert_eq!(stack.up(&moved).await.status()["phase"], "AWAITING_APPROVAL");
    assert_eq!(stack.spread().await, [SIZE, SIZE, 0, 0]);
}

#[tokio::test(start_paused = true)]
async fn a_refusal_has_the_id_under_which_the_release_failed() {
    let mut stack = Stack::deploy(0, &Program::usual()).await;
    let failed = stack.up(&stack.first.on(BAD)).await;
    let id = failed.status()["release"].as_str().unwrap();
    assert_mentions(failed.error(), &[&format!("release {id} failed")]);
    assert_mentions(
        stack.up(&stack.first.on(BAD)).await.error(),
        &[&format!("release {id} has failed its gate before")],
    );
}

#[tokio::test(start_paused = true)]
async fn a_finished_wave_whose_check_falls_silent_is_warned_of() {
    let mut stack = Stack::deploy(0, &Program::usual()).await;
    let (world, program) = (stack.world.clone(), stack.first.on(["silent-1", "good-1", "good-1", "good-1"]));
    let fall_silent = async {
        while world.history(&program.groups[1]).await.iter().all(|event| event["template"] != "good-1") {
            tokio::time::sleep(std::time::Duration::from_secs(10)).await;
        }
        world.call("PUT", "/sim/promql", json!([{ "template": "silent", "values": [] }, { "values": [0] }])).await;
    };
    let (run, ()) = tokio::join!(stack.up(&program), fall_silent);
    run.assert_succeeded();
    assert_mentions(&run.text(), &["us-central1/web: its wave had passed, but its gates had no fresh pass"]);
}
