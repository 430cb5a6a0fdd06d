//! The PTX model (Lustig et al., ASPLOS 2019; Tong et al., ASPLOS 2024). Races are not undefined.

use super::{Allowed, Choice, events::Events, is_coherent, orientations, relation::Relation};
use crate::{Budget, TooLarge};

pub fn judge(e: &Events, choice: &Choice, budget: &mut Budget) -> Result<Vec<Allowed>, TooLarge> {
    if !(choice.rf | e.dep).is_acyclic() {
        return Ok(Vec::new());
    }
    let (strong, accesses, po_loc) = (e.atomic(), e.reads | e.writes, e.po & e.same_location);
    let morally_strong = e.inclusive - (e.inclusive.between(accesses, accesses) - e.same_location);
    let seen = choice.rf & morally_strong;
    let observed = seen.then(&e.rmw.then(&seen).closure().optional());
    let (releasing, acquiring) = (e.releasing(), e.acquiring());
    let head = po_loc
        .optional()
        .between(releasing & e.writes, e.writes & strong)
        | e.po.between(releasing & e.fences, e.writes & strong);
    let tail = po_loc
        .optional()
        .between(e.reads & strong, acquiring & e.reads)
        | e.po.between(e.reads & strong, acquiring & e.fences);
    let synchronizes = head.then(&observed).then(&tail) & morally_strong;

    let with_fence_order = |sc: Relation| {
        let base =
            e.po.optional()
                .then(&(synchronizes | sc))
                .then(&e.po.optional())
                .closure();
        let cause = base | observed.then(&(base | po_loc));
        // Any further order of the writes could only forbid more.
        let co = (choice.co | (cause & e.same_location).between(e.writes, e.writes)).closure();
        let choice = Choice { co, ..*choice };
        let is_allowed = co.is_irreflexive()
            && sc.then(&cause).is_irreflexive()
            && (choice.rf | choice.fr()).then(&cause).is_irreflexive()
            && is_coherent(e, &choice, &morally_strong);
        is_allowed.then_some(Allowed { co, is_racy: false })
    };
    let mut allowed = Vec::from_iter(
        orientations(e.seq_cst() & e.fences, &morally_strong, &e.po, budget)?
            .into_iter()
            .filter_map(with_fence_order),
    );
    allowed.dedup_by(|a, b| a.co == b.co);
    Ok(allowed)
}
