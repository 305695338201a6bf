//! Nothing that a release offered may go: no route, field, value, command or flag.
//! scripts/freeze-surface writes the snapshots.

use crate::support::{Finish, items, looplens, repository, server::Server};
use regex::Regex;
use serde_json::Value;
use std::collections::BTreeSet;

/// What a client may rely on, and what it must send, each as a line of text.
#[derive(Default)]
struct Contract {
    offered: BTreeSet<String>,
    demanded: BTreeSet<String>,
}

fn snapshot(name: &str) -> String {
    std::fs::read_to_string(repository("tests/fixtures/surface").join(name)).unwrap()
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

impl Contract {
    fn of(document: &Value) -> Self {
        let mut contract = Self::default();
        for (path, methods) in members(&document["paths"]) {
            for (method, operation) in members(methods) {
                contract.add_operation(document, &format!("{method} {path}"), operation);
            }
        }
        contract
    }

    fn add_operation(&mut self, document: &Value, route: &str, operation: &Value) {
        self.offered.insert(route.to_owned());
        for parameter in list(&operation["parameters"]) {
            let place = format!("{route} takes {}", parameter["name"]);
            if parameter["required"] == true {
                self.demanded.insert(place.clone());
            }
            self.add_schema(document, &place, &parameter["schema"], true);
        }
        for (kind, content) in members(&operation["requestBody"]["content"]) {
            self.add_schema(
                document,
                &format!("{route} takes {kind} "),
                &content["schema"],
                true,
            );
        }
        for (status, response) in members(&operation["responses"]) {
            self.offered.insert(format!("{route} gives {status}"));
            for (kind, content) in members(&response["content"]) {
                self.add_schema(
                    document,
                    &format!("{route} gives {status} {kind} "),
                    &content["schema"],
                    false,
                );
            }
        }
    }

    /// References and compositions are looked through, since no client sees them.
    fn add_schema(&mut self, document: &Value, place: &str, schema: &Value, is_sent: bool) {
        self.offered.insert(place.to_owned());
        if let Some(reference) = schema["$ref"].as_str() {
            self.add_schema(
                document,
                place,
                document.pointer(&reference[1..]).unwrap(),
                is_sent,
            );
        }
        for part in list(&schema["allOf"]).iter().chain(list(&schema["oneOf"])) {
            self.add_schema(document, place, part, is_sent);
        }
        // An alternative demands nothing of a client that sends another.
        for alternative in list(&schema["oneOf"]) {
            for name in list(&alternative["required"])
                .iter()
                .filter_map(Value::as_str)
            {
                self.demanded.remove(&format!("{place}.{name}"));
            }
        }
        let types = list(&schema["type"])
            .iter()
            .chain([&schema["type"]])
            .filter_map(Value::as_str);
        self.offered
            .extend(types.map(|name| format!("{place} is {name}")));
        self.offered.extend(
            list(&schema["enum"])
                .iter()
                .map(|value| format!("{place} = {value}")),
        );
        for name in list(&schema["required"]).iter().filter_map(Value::as_str) {
            let facts = if is_sent {
                &mut self.demanded
            } else {
                &mut self.offered
            };
            facts.insert(if is_sent {
                format!("{place}.{name}")
            } else {
                format!("{place}.{name} is always there")
            });
        }
        for (name, field) in members(&schema["properties"]) {
            self.add_schema(document, &format!("{place}.{name}"), field, is_sent);
        }
        if schema["items"].is_object() {
            self.add_schema(document, &format!("{place}[]"), &schema["items"], is_sent);
        }
    }

    /// What a client of `released` would stumble over.
    fn breaks(&self, released: &Self) -> Vec<String> {
        let gone = released
            .offered
            .difference(&self.offered)
            .map(|fact| format!("gone: {fact}"));
        // A new field may have parts that must be there.
        let is_in_old_part = |place: &&String| {
            let whole = place
                .rsplit_once('.')
                .or(place.split_once(" takes "))
                .unwrap()
                .0;
            released.offered.contains(whole)
        };
        let demanded = self
            .demanded
            .difference(&released.demanded)
            .filter(is_in_old_part);
        gone.chain(demanded.map(|place| format!("now required: {place}")))
            .collect()
    }
}

#[test]
fn the_api_keeps_all_that_was_released() {
    let released = Contract::of(&serde_json::from_str(&snapshot("openapi.json")).unwrap());
    let mut document = Server::start(&[]).json("/openapi.json");
    assert_eq!(Contract::of(&document).breaks(&released), [""; 0]);

    let run = &mut document["components"]["schemas"]["Run"];
    run["properties"].as_object_mut().unwrap().remove("gflops");
    run["required"] = items(&run["required"])
        .iter()
        .cloned()
        .chain(["batch".into()])
        .collect();
    let breaks = Contract::of(&document).breaks(&released).join("\n");
    assert!(
        breaks.contains("runs[].gflops\n") && breaks.contains("now required"),
        "{breaks}"
    );
}

/// The subcommands, the flags, and the values and default of each.
fn offered_by(help: &str) -> BTreeSet<String> {
    let flag = Regex::new(r"^\s+(?:(-\w), )?(--[a-z-]+)").unwrap();
    let value =
        Regex::new(r"\[possible values: ([^\]]+)\]|^\s+- (\w+)|(\[default: \w+\])").unwrap();
    let mut offered = BTreeSet::new();
    let mut last_flag = String::new();
    for line in help.lines() {
        if let Some(names) = flag.captures(line) {
            offered.extend(
                names
                    .iter()
                    .skip(1)
                    .flatten()
                    .map(|name| name.as_str().to_owned()),
            );
            last_flag = names[2].to_owned();
        }
        for found in value.captures_iter(line) {
            let values = found
                .iter()
                .skip(1)
                .flatten()
                .flat_map(|list| list.as_str().split(", "));
            offered.extend(values.map(|value| format!("{last_flag} {value}")));
        }
    }
    offered
}

#[test]
fn every_command_keeps_its_flags_and_their_values() {
    let released = format!("\n{}", snapshot("help.txt"));
    let mut facts = 0;
    for part in released.split("\n$ looplens").skip(1) {
        let (command, help) = part.split_once('\n').unwrap();
        let now = looplens()
            .args(command.split_whitespace())
            .arg("--help")
            .env("COLUMNS", "200")
            .succeeds();
        let then = offered_by(help);
        let now = offered_by(&now);
        assert_eq!(
            Vec::from_iter(then.difference(&now)),
            [""; 0],
            "gone from looplens{command}"
        );
        facts += then.len();
    }
    assert!(facts > 120, "the snapshot was not understood: {facts}");
}
