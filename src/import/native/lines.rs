//! Finds the line of a field in JSON that has been parsed, for an error to name.

use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;
use std::fmt;

/// One item of a list, such as the third of `runs`.
#[derive(Clone, Copy)]
pub struct Item {
    pub list: &'static str,
    pub index: usize,
}

/// The line of `field` in the object that `path` leads to, or of that object if it lacks the field.
pub fn line_of(text: &str, path: &[Item], field: &str) -> Option<usize> {
    let mut object = text;
    for item in path {
        let items: Vec<&RawValue> = serde_json::from_str(member(object, item.list)?).ok()?;
        object = items.get(item.index)?.get();
    }
    let found = member(object, field).unwrap_or(object);
    let offset = found.as_ptr().addr() - text.as_ptr().addr();
    Some(text[..offset].matches('\n').count() + 1)
}

fn member<'a>(object: &'a str, key: &str) -> Option<&'a str> {
    let mut reader = serde_json::Deserializer::from_str(object);
    Some(reader.deserialize_map(Member(key)).ok()??.get())
}

/// Keeps one member alone, since an object may have any number of unknown ones.
struct Member<'a>(&'a str);

impl<'de> Visitor<'de> for Member<'_> {
    type Value = Option<&'de RawValue>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self::Value, A::Error> {
        let mut found = None;
        while let Some(key) = members.next_key::<String>()? {
            if key == self.0 {
                found = Some(members.next_value()?);
            } else {
                members.next_value::<IgnoredAny>()?;
            }
        }
        Ok(found)
    }
}
