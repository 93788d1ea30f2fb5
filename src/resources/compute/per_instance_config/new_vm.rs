//! A config that adds a VM to a group which replaces another waits for that VM, so that the old group outlives it.

use super::calls::own_vm;
use crate::lifecycle::{Error, Run};
use crate::runtime::{Progress, Repeat, wait};

/// The step's timeout is the limit.
pub async fn wait_for_new_vm(run: &Run) -> Result<(), Error> {
    let outcome = wait(&run.api().task, run.api().pace(), &mut NewVm { run, has_booted: false }).await;
    let kept = "The group that is being replaced is kept. If its VM holds this one's name, disk or address, give the group \
                the option deleteBeforeReplace.";
    outcome.map_err(|error| error.with_details(vec![kept.into()]))
}

struct NewVm<'a> {
    run: &'a Run,
    has_booted: bool,
}

impl Repeat for NewVm<'_> {
    type Output = Result<Progress<()>, Error>;

    async fn once(&mut self) -> Self::Output {
        let name = &self.run.address().name;
        let Some(vm) = own_vm(self.run.api(), self.run.address()).await? else {
            return Ok(Progress::Pending(format!("{name}: yet to be created")));
        };
        if vm.is_serving() {
            return Ok(Progress::Done(()));
        }
        let is_repaired = self.has_booted && vm.current_action == "RECREATING";
        self.has_booted |= vm.is_verifying();
        if let Some(error) = vm.last_error().filter(|error| error.is_incurable()) {
            return Err(Error::Unready(format!("VM {name} cannot be created: {}", error.reason())));
        }
        if is_repaired || (vm.is_idle() && vm.is_failing_check()) {
            return Err(Error::Unready(format!("VM {name} does not come to serve: it is {}", vm.condition())));
        }
        Ok(Progress::Pending(format!("{name}: {}", vm.condition())))
    }
}
