//! Reads advice as a user would, from its words, and follows it.

use super::case::{Answer, Case, list, text};
use regex::Regex;
use serde_json::{Value, json};
use std::sync::LazyLock;

/// What following a piece of advice must achieve.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expected {
    Accepted,
    /// The refusal is gone. The op may have a second fault, which has its own way out.
    PastRefusal(Value),
    Native,
    /// A rule with one of these actions is followed.
    Action(&'static [&'static str]),
    Combined,
    /// No note has these words.
    Without(&'static str),
}

impl Expected {
    pub fn is_met(&self, answer: &Answer) -> bool {
        match (self, answer.error()) {
            (Self::PastRefusal(rule), Some(error)) => error["rules"] != *rule,
            (_, Some(_)) => false,
            (Self::Accepted | Self::PastRefusal(_), None) => true,
            (Self::Native, None) => answer.has_outcome("native") && !answer.has_outcome("loop"),
            // With both of its promises, combining takes over the merging.
            (Self::Action(["merge"]), None) if answer.has_outcome("combined") => true,
            (Self::Action(actions), None) => answer.has_action(actions),
            (Self::Combined, None) => answer.has_outcome("combined"),
            (Self::Without(words), None) => !json!(answer.diagnostics).to_string().contains(words),
        }
    }
}

/// Each way to follow the diagnostic. It panics at advice that it does not know.
pub fn follow(case: &Case, diagnostic: &Value) -> Vec<(Case, Expected)> {
    let message = text(&diagnostic["message"]);
    if diagnostic["outcome"].is_null() {
        return ways_out(case, message, diagnostic);
    }
    let (mut followed, mut advice) = (Vec::new(), Vec::new());
    let notes = list(&diagnostic["notes"])
        .iter()
        .map(|it| text(&it["message"]));
    for line in [message].into_iter().chain(notes) {
        let line = line.trim_start_matches("--deny=cas-loop: ");
        if let Some((request, gain)) = split_request(line) {
            let quoted = request.split('`').skip(1).step_by(2).map(String::from);
            let flags = request.split(' ').filter(|word| word.starts_with("--"));
            let (promises, flags) = (
                Vec::from_iter(quoted),
                Vec::from_iter(flags.map(String::from)),
            );
            advice.push(json!({"promises": promises, "flags": flags}));
            let changed = case.with(|it| {
                it.promises.extend(promises);
                it.flags.extend(flags);
            });
            followed.push((changed, expected_of(gain)));
        } else if line.contains("needs MSL 4.1") {
            followed.push((
                case.with(|it| it.target = "metal-4.1".into()),
                Expected::Native,
            ));
        } else if line.contains("`workgroup` scope avoids it") {
            followed.push((
                case.with(|it| it.scope = "workgroup"),
                Expected::Without("scope avoids it"),
            ));
        } else if line.contains("without LSE ") {
            let newer = case.with(|it| it.target = "neoverse-n1".into());
            followed.push((newer, Expected::Native));
        } else if line.contains("without LSE2 no") {
            followed.push((
                case.with(|it| it.target = "neoverse-v2".into()),
                Expected::Native,
            ));
        } else {
            static ADVISES: LazyLock<Regex> = LazyLock::new(|| {
                Regex::new(r"`|--[a-z]|[;,] (or )?(use|drop|pass|run) |needs the promise").unwrap()
            });
            let is_known =
                line.contains("--deny=cas-loop forbids") || line.starts_with("mapped by");
            assert!(
                is_known || !ADVISES.is_match(line),
                "unknown advice: {line}"
            );
        }
    }
    let data = list(&diagnostic["advice"]);
    let is_same =
        advice.iter().all(|it| data.contains(it)) && data.iter().all(|it| advice.contains(it));
    assert!(is_same, "the notes and the data differ: {diagnostic}");
    followed
}

fn split_request(note: &str) -> Option<(&str, &str)> {
    let is_request = note.starts_with("the promise") || note.starts_with("--");
    note.split_once(" would ").filter(|_| is_request)
}

fn expected_of(gain: &str) -> Expected {
    match gain.split(';').next().unwrap() {
        "make it native, with no loop" => Expected::Native,
        "leave a loop only where it finds a NaN" => Expected::Action(&["load_for_nan"]),
        "leave a loop only at the ends of a row" => Expected::Action(&["pad_inside"]),
        "leave a loop only for operands of one sign" => Expected::Action(&["one_sided"]),
        "skip the write where nothing changes" => Expected::Action(&["skip", "load_first"]),
        "merge the operands of lanes that share an address" => Expected::Action(&["merge"]),
        "merge the lanes that share an address" => Expected::Action(&["merge", "serial"]),
        "let its kernel combine it on chip" => Expected::Combined,
        other => panic!("unknown gain: {other}"),
    }
}

fn ways_out(case: &Case, message: &str, refusal: &Value) -> Vec<(Case, Expected)> {
    let (cause, ways) =
        (message.rsplit_once("; ")).unwrap_or_else(|| panic!("no way out: {message}"));
    let names_promise = list(&refusal["promises"]).contains(&json!("reduction"));
    assert_eq!(ways.contains("`reduction`"), names_promise, "{refusal}");
    let follow = |way: &str| {
        let mut it = case.clone();
        let mut expected = Expected::PastRefusal(refusal["rules"].clone());
        match way.trim_start_matches("use ").trim_end_matches(" or later") {
            "move the data there" => it.space = 1,
            "shared (3) memory" => it.space = 3,
            "align the data" => it.is_aligned = true,
            "a narrower type" | "32 bits" => {
                it.ty = if it.is_float() { "f32" } else { "i32" }.into();
                it.per_element = false;
            }
            "f64" => it.ty = "f64".into(),
            "`workgroup` scope" => it.scope = "workgroup",
            "drop --exact-denormals" => it.flags.clear(),
            "it" if cause.ends_with("need sm_90") => it.target = "sm_90".into(),
            name @ ("metal-3.2" | "x86-64-v2") => it.target = name.into(),
            key @ ("gpu=apple8" | "ptx=83" | "ptx=84") => {
                it.target = format!("{},{key}", case.target.split(',').next().unwrap());
            }
            // These are said only of an op that they suit, so nothing else may be in the way.
            other => {
                expected = Expected::Accepted;
                match other {
                    "per_element" => it.per_element = true,
                    "pad the vector" => it.ty = it.ty.replace("<3x", "<4x"),
                    _ if other.starts_with("promise `reduction`") => {
                        it.promises.push("reduction".into())
                    }
                    _ => panic!("unknown way out `{way}` in: {message}"),
                }
            }
        }
        (it, expected)
    };
    ways.split(", or ").map(follow).collect()
}
