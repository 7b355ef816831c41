//! The values for the placeholders of `create` and `update`.

use std::collections::BTreeMap;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use serde_json::Value;

use super::step::Input;
use crate::config::contract::{Placeholder, Template};
use crate::engine::Target;
use crate::model::{Outcome, Stop};
use crate::schema::{Maker, Node, Schema, Style, pointer};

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
                    self.generate(&place, Style::Key, None, &mut rng),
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
                let field = self.generate(place, style, current(&place.name).as_ref(), &mut rng);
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

    fn generate(
        &self,
        place: &Placeholder,
        style: Style,
        current: Option<&Value>,
        rng: &mut StdRng,
    ) -> Field {
        let is_whole = place.is_whole;
        if !is_whole {
            let marker = self.target.marker();
            return Field {
                value: marker.clone().into(),
                mark: Some(marker),
                is_whole,
            };
        }
        let mut maker = Maker::new(style, rng.random(), &self.target.marker());
        let sample = self.template.fill(|_| None);
        let node = Node::new(self.input_schema).at(&sample, &place.steps);
        let value = maker.find(&node, |it| Some(it) != current);
        let value = value.unwrap_or_else(|| maker.value(&node));
        Field {
            mark: maker.mark_in(&value),
            value,
            is_whole,
        }
    }

    /// Only a field is spoilt. A spoilt id or constant could name what is not ours.
    async fn spoil(
        &self,
        places: &[Placeholder],
        keys: &Fields,
        mut fields: Fields,
        rng: &mut StdRng,
    ) -> Outcome<Option<Fields>> {
        let marker = self.target.marker();
        let mut choices = Vec::new();
        for place in places.iter().filter(|place| place.is_whole) {
            let (sample, path, marker) = (
                self.arguments(keys, &fields),
                place.steps.clone(),
                marker.clone(),
            );
            let derive = move |schema: &Schema| schema.invalid(&sample, &path, &marker);
            let inputs = match self
                .target
                .run
                .schemas
                .with(self.input_schema, derive)
                .await
            {
                Err(Stop::Skip(_)) => return Ok(None),
                inputs => inputs?,
            };
            let inputs = inputs.into_iter().filter(|it| !it.may_be_accepted);
            choices.extend(inputs.map(|input| (place, input)));
        }
        // An SDK refuses a wrong type before the tool runs, but may leave a bound to the tool.
        if choices.iter().any(|(_, it)| it.keyword != "type") && rng.random_ratio(7, 8) {
            choices.retain(|(_, it)| it.keyword != "type");
        }
        let Some((place, input)) = choices.choose(rng) else {
            return Ok(None);
        };
        let value = input
            .value
            .pointer(&pointer(&place.steps))
            .cloned()
            .unwrap_or_default();
        let field = Field {
            mark: value.to_string().contains(&marker).then_some(marker),
            ..Field::unmarked(value)
        };
        fields.insert(place.name.clone(), field);
        Ok(Some(fields))
    }

    fn arguments(&self, keys: &Fields, fields: &Fields) -> Value {
        self.template
            .fill(|name| keys.get(name).or(fields.get(name)).map(|it| &it.value))
    }

    async fn first_error(&self, keys: &Fields, fields: &Fields) -> Outcome<Option<String>> {
        let arguments = self.arguments(keys, fields);
        match self
            .target
            .run
            .schemas
            .first_error(self.input_schema, &arguments)
            .await
        {
            Err(Stop::Skip(_)) => Ok(None),
            other => other,
        }
    }
}
