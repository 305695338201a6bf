//! Counts the lists of native JSON without building them. `{"max_time_s":1}` is 16 bytes of text
//! and several hundred of memory, so counting after parsing would be too late.

use crate::import::limits::{Limit, Tally};
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use std::fmt;

/// The objects that hold lists.
#[derive(Clone, Copy)]
pub enum Object {
    /// A document, or any object that may have one within it.
    Wrapper,
    Document,
    Run,
    Loop,
    Series,
}

/// What a value is expected to be. One of another type is left for the parser to refuse.
#[derive(Clone, Copy)]
enum Expected {
    Object(Object),
    /// With what its items are, if they hold lists themselves.
    List(Limit, Option<Object>),
    Labels,
    /// An unknown member of a wrapper.
    Anything,
}

impl Object {
    /// `None` for a member that takes no more memory than its text does.
    fn member(self, key: &str) -> Option<Expected> {
        use Object::{Document, Loop, Run, Series, Wrapper};
        Some(match (self, key) {
            (Wrapper | Document, "runs") => Expected::List(Limit::Runs, Some(Run)),
            (Wrapper | Document, "series") => Expected::List(Limit::Series, Some(Series)),
            (Wrapper | Document | Run | Series, "warnings") => {
                Expected::List(Limit::Warnings, None)
            }
            (Run, "loops") => Expected::List(Limit::Loops, Some(Loop)),
            (Run, "functions") => Expected::List(Limit::Functions, None),
            (Run, "command") => Expected::List(Limit::CommandWords, None),
            (Run | Loop, "samples_s") => Expected::List(Limit::Samples, None),
            (Loop, "regions") => Expected::List(Limit::Regions, None),
            (Series, "points") => Expected::List(Limit::Points, None),
            (Run | Series, "labels") => Expected::Labels,
            (Wrapper, _) => Expected::Anything,
            _ => return None,
        })
    }
}

/// Stops with an error as soon as `tally` is over a limit.
pub fn count(json: &[u8], top: Object, tally: &mut Tally) -> serde_json::Result<()> {
    let census = Census {
        expected: Expected::Object(top),
        tally,
    };
    census.deserialize(&mut serde_json::Deserializer::from_slice(json))
}

struct Census<'a> {
    expected: Expected,
    tally: &'a mut Tally,
}

impl Census<'_> {
    fn within(&mut self, expected: Expected) -> Census<'_> {
        Census {
            expected,
            tally: self.tally,
        }
    }

    fn add_one<E: Error>(&mut self, limit: Limit) -> Result<(), E> {
        self.tally.add(limit, 1);
        if self.tally.is_over() {
            return Err(E::custom("over a limit"));
        }
        Ok(())
    }

    fn members<'de, A: MapAccess<'de>>(
        mut self,
        object: Object,
        mut members: A,
    ) -> Result<(), A::Error> {
        while let Some(key) = members.next_key::<String>()? {
            match object.member(&key) {
                Some(expected) => members.next_value_seed(self.within(expected))?,
                None => _ = members.next_value::<IgnoredAny>()?,
            }
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Census<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Census<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<(), A::Error> {
        match self.expected {
            Expected::Object(object) => self.members(object, members),
            Expected::Anything => self.members(Object::Wrapper, members),
            Expected::Labels => {
                while members.next_entry::<IgnoredAny, IgnoredAny>()?.is_some() {
                    self.add_one(Limit::Labels)?;
                }
                Ok(())
            }
            Expected::List(..) => IgnoredAny.visit_map(members).map(drop),
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        match self.expected {
            // serde would take the items for the object's fields, and those lists would go
            // uncounted.
            Expected::Object(_) => return Err(Error::custom("expected an object, found a list")),
            Expected::List(limit, Some(object)) => {
                let item = Expected::Object(object);
                while items.next_element_seed(self.within(item))?.is_some() {
                    self.add_one(limit)?;
                }
            }
            Expected::List(limit, None) => {
                while items.next_element::<IgnoredAny>()?.is_some() {
                    self.add_one(limit)?;
                }
            }
            Expected::Anything => {
                let item = Expected::Object(Object::Wrapper);
                while items.next_element_seed(self.within(item))?.is_some() {}
            }
            Expected::Labels => _ = IgnoredAny.visit_seq(items)?,
        }
        Ok(())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E>(self, _: bool) -> Result<(), E> {
        Ok(())
    }

    fn visit_i64<E>(self, _: i64) -> Result<(), E> {
        Ok(())
    }

    fn visit_u64<E>(self, _: u64) -> Result<(), E> {
        Ok(())
    }

    fn visit_f64<E>(self, _: f64) -> Result<(), E> {
        Ok(())
    }

    fn visit_str<E>(self, _: &str) -> Result<(), E> {
        Ok(())
    }
}
