//! The whole shape of each result: what the official schema of its revision asks for, and what the
//! official TypeScript client asks for beyond that.

use jiff::Timestamp;
use serde_json::Value;

use self::Presence::{Optional, OptionalOn, Required, RequiredOn};
use self::Shape::{Array, Boolean, Either, Integer, Map, Object, OneOf, Rule, Text};
use crate::mcp::shape::{Field, skip_unless_complete};
use crate::model::{Outcome, Revision, Stop};

type Member = (&'static str, Shape, Presence);

#[derive(Clone, Copy)]
enum Presence {
    Required,
    Optional,
    /// Checked on these revisions, where it is required.
    RequiredOn(&'static [Revision]),
    OptionalOn(&'static [Revision]),
}

#[derive(Clone, Copy)]
enum Shape {
    Text,
    Boolean,
    Integer,
    OneOf(&'static [&'static str]),
    Array(&'static Shape),
    /// An object whose members all have one shape.
    Map(&'static Shape),
    /// An object with the members of all these groups. It may have others.
    Object(&'static [&'static [Member]]),
    Rule(fn(&Field<'_>, Revision) -> Outcome),
    /// One of several shapes, which the value itself chooses.
    Either(fn(&Field<'_>) -> Outcome<Shape>),
}

const MAX_FLAWS: usize = 16;
const LEGACY: &[Revision] = Revision::LEGACY;
const MODERN: &[Revision] = Revision::MODERN;
const ANY_OBJECT: Shape = Object(&[]);
const ROLE: Shape = OneOf(&["user", "assistant"]);

const META: &[Member] = &[("_meta", ANY_OBJECT, Optional)];
const NAMED: &[Member] = &[
    ("name", Text, Required),
    ("title", Text, Optional),
    ("description", Text, Optional),
];
const ICON: Shape = Object(&[&[
    ("src", Text, Required),
    ("mimeType", Text, Optional),
    ("sizes", Array(&Text), Optional),
    ("theme", OneOf(&["light", "dark"]), Optional),
]]);
const ICONS: &[Member] = &[("icons", Array(&ICON), Optional)];
const ANNOTATED: &[Member] = &[(
    "annotations",
    Object(&[&[
        ("audience", Array(&ROLE), Optional),
        ("priority", Rule(priority), Optional),
        ("lastModified", Rule(instant), Optional),
    ]]),
    Optional,
)];
const IMPLEMENTATION: Shape = Object(&[
    NAMED,
    ICONS,
    &[("version", Text, Required), ("websiteUrl", Text, Optional)],
]);

const LISTED: Shape = Object(&[&[("listChanged", Boolean, Optional)]]);
const TASKS: Shape = Object(&[&[
    ("list", ANY_OBJECT, Optional),
    ("cancel", ANY_OBJECT, Optional),
    (
        "requests",
        Object(&[&[(
            "tools",
            Object(&[&[("call", ANY_OBJECT, Optional)]]),
            Optional,
        )]]),
        Optional,
    ),
]]);
const CAPABILITIES: Shape = Object(&[&[
    ("tools", LISTED, Optional),
    ("prompts", LISTED, Optional),
    (
        "resources",
        Object(&[&[
            ("listChanged", Boolean, Optional),
            ("subscribe", Boolean, Optional),
        ]]),
        Optional,
    ),
    ("logging", ANY_OBJECT, Optional),
    ("completions", ANY_OBJECT, Optional),
    ("tasks", TASKS, OptionalOn(LEGACY)),
    ("experimental", Map(&ANY_OBJECT), Optional),
    ("extensions", Map(&ANY_OBJECT), Optional),
]]);
const HANDSHAKE: &[Member] = &[
    ("protocolVersion", Text, RequiredOn(LEGACY)),
    ("serverInfo", IMPLEMENTATION, RequiredOn(LEGACY)),
    ("supportedVersions", Array(&Text), RequiredOn(MODERN)),
    ("capabilities", CAPABILITIES, Required),
    ("instructions", Text, Optional),
];

const SCHEMA: &[Member] = &[
    ("$schema", Text, OptionalOn(Revision::V2025_11_25.onward())),
    ("required", Array(&Text), OptionalOn(LEGACY)),
];
const HINTS: Shape = Object(&[&[
    ("title", Text, Optional),
    ("readOnlyHint", Boolean, Optional),
    ("destructiveHint", Boolean, Optional),
    ("idempotentHint", Boolean, Optional),
    ("openWorldHint", Boolean, Optional),
]]);
const EXECUTION: Shape = Object(&[&[(
    "taskSupport",
    OneOf(&["required", "optional", "forbidden"]),
    Optional,
)]]);
const TOOL: Shape = Object(&[
    NAMED,
    ICONS,
    META,
    &[
        (
            "inputSchema",
            Object(&[
                SCHEMA,
                &[
                    ("type", OneOf(&["object"]), Required),
                    ("properties", Map(&ANY_OBJECT), OptionalOn(LEGACY)),
                ],
            ]),
            Required,
        ),
        (
            "outputSchema",
            Object(&[
                SCHEMA,
                &[
                    ("type", OneOf(&["object"]), RequiredOn(LEGACY)),
                    (
                        "properties",
                        Map(&Rule(output_property)),
                        OptionalOn(LEGACY),
                    ),
                ],
            ]),
            Optional,
        ),
        ("annotations", HINTS, Optional),
        ("execution", EXECUTION, OptionalOn(LEGACY)),
    ],
]);

const MEDIA_TYPE: &[Member] = &[("mimeType", Text, Optional)];
const RESOURCE: Shape = Object(&[
    NAMED,
    ICONS,
    META,
    ANNOTATED,
    MEDIA_TYPE,
    &[("uri", Text, Required), ("size", Integer, Optional)],
]);
const TEMPLATE: Shape = Object(&[
    NAMED,
    ICONS,
    META,
    ANNOTATED,
    MEDIA_TYPE,
    &[("uriTemplate", Text, Required)],
]);
const CONTENTS: Shape = Either(contents);
const BASE64: Shape = Rule(|data, _| data.base64());
const BLOCK: Shape = Either(block);
const ARGUMENT: Shape = Object(&[&[
    ("name", Text, Required),
    ("title", Text, OptionalOn(Revision::V2025_06_18.onward())),
    ("description", Text, Optional),
    ("required", Boolean, Optional),
]]);
const PROMPT: Shape = Object(&[
    NAMED,
    ICONS,
    META,
    &[("arguments", Array(&ARGUMENT), Optional)],
]);
const MESSAGE: Shape = Object(&[&[("role", ROLE, Required), ("content", BLOCK, Required)]]);
const COMPLETION: Shape = Object(&[&[
    ("values", Rule(completion_values), Required),
    ("total", Integer, Optional),
    ("hasMore", Boolean, Optional),
]]);

const RESULT: &[Member] = &[
    (
        "_meta",
        Object(&[&[(
            "io.modelcontextprotocol/serverInfo",
            IMPLEMENTATION,
            OptionalOn(MODERN),
        )]]),
        Optional,
    ),
    ("resultType", Text, RequiredOn(MODERN)),
];
const CACHEABLE: &[Member] = &[
    ("ttlMs", Rule(lifetime), RequiredOn(MODERN)),
    (
        "cacheScope",
        OneOf(&["public", "private"]),
        RequiredOn(MODERN),
    ),
];
const PAGE: &[Member] = &[("nextCursor", Text, Optional)];

fn result_of(method: &str) -> Option<Shape> {
    Some(match method {
        "initialize" | "server/discover" => Object(&[RESULT, CACHEABLE, HANDSHAKE]),
        "tools/list" => Object(&[
            RESULT,
            CACHEABLE,
            PAGE,
            &[("tools", Array(&TOOL), Required)],
        ]),
        "resources/list" => Object(&[
            RESULT,
            CACHEABLE,
            PAGE,
            &[("resources", Array(&RESOURCE), Required)],
        ]),
        "resources/templates/list" => Object(&[
            RESULT,
            CACHEABLE,
            PAGE,
            &[("resourceTemplates", Array(&TEMPLATE), Required)],
        ]),
        "prompts/list" => Object(&[
            RESULT,
            CACHEABLE,
            PAGE,
            &[("prompts", Array(&PROMPT), Required)],
        ]),
        "resources/read" => Object(&[
            RESULT,
            CACHEABLE,
            &[("contents", Array(&CONTENTS), Required)],
        ]),
        "prompts/get" => Object(&[
            RESULT,
            &[
                ("description", Text, Optional),
                ("messages", Array(&MESSAGE), Required),
            ],
        ]),
        "completion/complete" => Object(&[RESULT, &[("completion", COMPLETION, Required)]]),
        "tools/call" => Object(&[
            RESULT,
            &[
                ("content", Array(&BLOCK), Required),
                ("structuredContent", ANY_OBJECT, OptionalOn(LEGACY)),
                ("isError", Boolean, Optional),
            ],
        ]),
        _ => return None,
    })
}

/// A violation, which names the place, unless official clients can decode `result` as the answer
/// to `method`. A method with no known shape, or a result that is not a final one, is a skip.
pub fn expect_decodable(method: &str, revision: Revision, result: &Value) -> Outcome {
    flaws_in(method, revision, result)?
        .into_iter()
        .try_for_each(Err)
}

/// The same for each place that cannot be decoded, so that one flaw hides no other.
pub(super) fn flaws_in(method: &str, revision: Revision, result: &Value) -> Outcome<Vec<Stop>> {
    let shape = result_of(method).ok_or_else(|| Stop::skip("no result had a known shape"))?;
    if revision.has().result_type {
        skip_unless_complete(result)?;
    }
    let mut flaws = Vec::new();
    shape.check(&Field::new(method, result), revision, &mut flaws);
    Ok(flaws)
}

impl Shape {
    fn check(&self, field: &Field<'_>, revision: Revision, flaws: &mut Vec<Stop>) {
        let mut check_inner = |shape: &Self, inner: Field<'_>| shape.check(&inner, revision, flaws);
        let own = match self {
            Text => field.string().map(drop),
            Boolean => field.boolean().map(drop),
            Integer => whole_number(field),
            OneOf(words) => field.one_of(words),
            Array(item) => field
                .array()
                .map(|_| field.items().for_each(|it| check_inner(item, it))),
            Map(member) => field.object().map(|all| {
                all.keys()
                    .for_each(|name| check_inner(member, field.get(name)))
            }),
            Rule(check) => check(field, revision),
            Either(choose) => choose(field).map(|shape| check_inner(&shape, field.clone())),
            Object(groups) => field.object().map(|members| {
                for (name, shape, presence) in groups.iter().copied().flatten() {
                    let is_checked = match presence {
                        Required => true,
                        Optional => members.contains_key(*name),
                        RequiredOn(revisions) => revisions.contains(&revision),
                        OptionalOn(revisions) => {
                            revisions.contains(&revision) && members.contains_key(*name)
                        }
                    };
                    if is_checked {
                        check_inner(shape, field.get(name));
                    }
                }
            }),
        };
        let is_new = |stop: &Stop| {
            flaws.len() < MAX_FLAWS
                && flaws
                    .iter()
                    .all(|it| it.finding().map(|it| it.flaw) != stop.finding().map(|it| it.flaw))
        };
        let new = own.err().filter(is_new);
        flaws.extend(new);
    }
}

fn whole_number(field: &Field<'_>) -> Outcome {
    field.expect(
        number(field)?.fract() == 0.0,
        "a whole number",
        "a fraction",
    )
}

fn number(field: &Field<'_>) -> Outcome<f64> {
    field
        .value()
        .as_f64()
        .ok_or_else(|| field.is_not("a number"))
}

/// The schema of 2025-03-26 has no `outputSchema`, and to the client an array is an object.
fn output_property(field: &Field<'_>, revision: Revision) -> Outcome {
    match field.value() {
        Value::Array(_) if !revision.has().output_schema => Ok(()),
        _ => field.object().map(drop),
    }
}

fn priority(field: &Field<'_>, _: Revision) -> Outcome {
    let number = number(field)?;
    field.expect(
        (0.0..=1.0).contains(&number),
        "a number from 0 to 1",
        number,
    )
}

fn lifetime(field: &Field<'_>, _: Revision) -> Outcome {
    whole_number(field)?;
    field.expect(number(field)? >= 0.0, "0 or more", "less")
}

fn instant(field: &Field<'_>, _: Revision) -> Outcome {
    let text = field.string()?;
    let is_instant = text.parse::<Timestamp>().is_ok() && text.contains('T');
    field.expect(
        is_instant,
        "a time with an offset, as in 2026-01-05T10:00:00Z",
        "other text",
    )
}

fn completion_values(field: &Field<'_>, _: Revision) -> Outcome {
    field.each(Field::string)?;
    let count = field.array()?.len();
    field.expect(count <= 100, "at most 100 values", count)
}

fn contents(field: &Field<'_>) -> Outcome<Shape> {
    const URI: &[Member] = &[("uri", Text, Required)];
    Ok(match field.get("text").string() {
        Err(_) if field.get("blob").is_set() => {
            Object(&[META, MEDIA_TYPE, URI, &[("blob", BASE64, Required)]])
        }
        _ => Object(&[META, MEDIA_TYPE, URI, &[("text", Text, Required)]]),
    })
}

fn block(field: &Field<'_>) -> Outcome<Shape> {
    const MEDIA: &[Member] = &[("data", BASE64, Required), ("mimeType", Text, Required)];
    field.object()?;
    field
        .get("type")
        .one_of(&["text", "image", "audio", "resource", "resource_link"])?;
    Ok(match field.get("type").string()? {
        "text" => Object(&[META, ANNOTATED, &[("text", Text, Required)]]),
        "resource" => Object(&[META, ANNOTATED, &[("resource", CONTENTS, Required)]]),
        // Clients take this on 2025-03-26 too, and another case says that it is early.
        "resource_link" => RESOURCE,
        _ => Object(&[META, ANNOTATED, MEDIA]),
    })
}
