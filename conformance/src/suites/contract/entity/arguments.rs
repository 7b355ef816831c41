//! The values for the placeholders of `create` and `update`.

use std::collections::BTreeMap;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use serde_json::Value;

use super::step::Input;
use crate::config::contract::{Place, Template};
use crate::engine::Target;
use crate::mcp::schema;
use crate::model::{Outcome, Stop};
use crate::suites::checks::Log;
use crate::suites::contract::invalid_inputs;
use crate::suites::contract::schemas::Schema;
use crate::suites::contract::values::{Generator, Style};
use crate::transport::kind_of;

/// Tries for a boolean or an enum to come out other than it is.
const TRIES_FOR_A_CHANGE: usize = 8;

#[derive(Clone, Debug)]
pub(super) struct Field {
    pub(super) value: Value,
    /// The marker in it, in lower case.
    pub(super) mark: Option<String>,
    /// It was sent alone, and not inside a longer string.
    pub(super) is_whole: bool,
}

impl Field {
    pub(super) fn unmarked(value: Value) -> Self {
        Self {
            value,
            mark: None,
            is_whole: true,
        }
    }
}

pub(super) type Fields = BTreeMap<String, Field>;

pub(super) fn fill(template: &Template, fields: &Fields) -> Value {
    template.fill(|name| fields.get(name).map(|field| &field.value))
}

/// A tool that takes fields.
pub(super) struct Form<'f> {
    pub(super) target: &'f Target,
    pub(super) tool: &'f str,
    pub(super) template: &'f Template,
    pub(super) input_schema: &'f Value,
}

impl Form<'_> {
    /// Values for those of the placeholders that say which thing is meant.
    pub(super) fn keys(&self, is_key: impl Fn(&str) -> bool) -> Fields {
        // Not from the seed, or a rerun would choose the keys of the last run's leftovers.
        let mut rng = StdRng::from_os_rng();
        let places = self
            .template
            .places()
            .into_iter()
            .filter(|place| is_key(&place.name));
        places
            .map(|place| {
                (
                    place.name.clone(),
                    self.generate(&place, Style::Key, &mut rng),
                )
            })
            .collect()
    }

    /// Values for the placeholders other than `keys`, each unlike its `current` one. There are none
    /// if they are to be invalid and the schema forbids nothing.
    pub(super) async fn fields(
        &self,
        input: Input,
        keys: &Fields,
        current: impl Fn(&str) -> Option<Value>,
    ) -> Outcome<Option<Fields>> {
        let mut rng = StdRng::seed_from_u64(input.seed);
        let mut places = self.template.places();
        places.retain(|place| !keys.contains_key(&place.name));
        let mut error = String::new();
        for style in [input.style, Style::Plain] {
            let mut fields = Fields::new();
            for place in &places {
                let mut field = self.generate(place, style, &mut rng);
                for _ in 0..TRIES_FOR_A_CHANGE {
                    if current(&place.name).as_ref() == Some(&field.value) {
                        field = self.generate(place, style, &mut rng);
                    }
                }
                fields.insert(place.name.clone(), field);
            }
            match self.first_error(keys, &fields).await? {
                Some(found) => error = found,
                None if input.is_invalid => {
                    return self.spoil(&places, keys, fields, &mut rng).await;
                }
                None => return Ok(Some(fields)),
            }
        }
        Err(Stop::inconclusive(format!(
            "the contract's arguments for {} do not fit its schema: {error}",
            self.tool
        )))
    }

    fn generate(&self, place: &Place, style: Style, rng: &mut StdRng) -> Field {
        let is_whole = place.is_whole;
        if !is_whole {
            let marker = self.target.marker();
            return Field {
                value: marker.clone().into(),
                mark: Some(marker),
                is_whole,
            };
        }
        let mut generator = Generator {
            rng,
            new_marker: &|| self.target.marker(),
            style,
            mark: None,
        };
        let value = generator.value(Schema::new(self.input_schema).at(&place.steps));
        Field {
            value,
            mark: generator.mark,
            is_whole,
        }
    }

    /// Only a field is spoilt. A spoilt id or constant could name what is not ours.
    async fn spoil(
        &self,
        places: &[Place],
        keys: &Fields,
        mut fields: Fields,
        rng: &mut StdRng,
    ) -> Outcome<Option<Fields>> {
        let marker = self.target.marker();
        let mut choices = Vec::new();
        for place in places.iter().filter(|place| place.is_whole) {
            let (schema, valid) = (
                Schema::new(self.input_schema).at(&place.steps),
                &fields[&place.name].value,
            );
            let spoilt = invalid_inputs::spoilt_values(schema, valid, &marker).into_iter();
            choices.extend(
                spoilt.map(|value| (&place.name, kind_of(&value) == kind_of(valid), value)),
            );
        }
        // An SDK refuses a wrong type before the tool runs, but may leave a bound to the tool.
        if choices.iter().any(|(_, has_its_type, _)| *has_its_type) && rng.random_ratio(7, 8) {
            choices.retain(|(_, has_its_type, _)| *has_its_type);
        }
        let Some((name, _, template)) = choices.choose(rng) else {
            return Ok(None);
        };
        let value = Log::fill(template, &marker);
        let mark = value.to_string().contains(&marker).then_some(marker);
        fields.insert(
            (*name).clone(),
            Field {
                value,
                mark,
                is_whole: true,
            },
        );
        Ok(self.first_error(keys, &fields).await?.map(|_| fields))
    }

    async fn first_error(&self, keys: &Fields, fields: &Fields) -> Outcome<Option<String>> {
        let arguments = self
            .template
            .fill(|name| keys.get(name).or(fields.get(name)).map(|it| &it.value));
        match schema::first_error(self.input_schema, &arguments).await {
            Err(Stop::Skip(_)) => Ok(None),
            other => other,
        }
    }
}
