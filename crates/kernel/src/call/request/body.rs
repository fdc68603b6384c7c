use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use swytchcode_json::{Json, sha256_hex};
use swytchcode_wreken::{Style, StyleKind, Type};

use super::Content;
use super::encode::{Leaf, Pairs, escape};
use super::multipart::Part;
use crate::tool::Tool;
use crate::{Category, Error, Result};

/// `{"$file": PATH}` and `{"$base64": DATA}` stand for bytes, with an optional `filename` and `content_type`.
pub(in crate::call) const FILE_KEY: &str = "$file";
const BASE64_KEY: &str = "$base64";
const OCTET_STREAM: &str = "application/octet-stream";

pub(in crate::call) fn is_file_reference(value: &Json) -> bool {
    value.get(FILE_KEY).is_some() || value.get(BASE64_KEY).is_some()
}

/// How a media type writes its body.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::call) enum Encoding {
    Json,
    Form,
    Multipart,
    /// Text or bytes, as given.
    Raw,
}

impl Encoding {
    pub fn of(content_type: &str) -> Self {
        if content_type == "application/json" {
            return Self::Json;
        }
        let essence = content_type.split(';').next().unwrap_or_default().trim();
        let is = |name: &str| essence.eq_ignore_ascii_case(name);
        if essence.rsplit(['/', '+']).next().is_some_and(|suffix| suffix.eq_ignore_ascii_case("json")) {
            Self::Json
        } else if is("application/x-www-form-urlencoded") {
            Self::Form
        } else if is("multipart/form-data") {
            Self::Multipart
        } else {
            Self::Raw
        }
    }

    pub fn is_form(self) -> bool {
        matches!(self, Self::Form | Self::Multipart)
    }
}

pub(in crate::call) enum Body {
    None,
    /// The value, and its text.
    Json(Arc<Json>, Bytes),
    Form(Bytes),
    Multipart(Vec<Part>),
    Raw(Content),
}

impl Body {
    /// The body, and its `Content-Type`.
    pub(super) fn new(value: Option<&Arc<Json>>, declared: &str, tool: &Tool) -> Result<(Self, Option<String>)> {
        let Some(shared) = value else { return Ok((Self::None, None)) };
        let is_open = declared.contains('*');
        let or_declared = |fitting: &str| Some(if is_open { fitting } else { declared }.to_owned());
        Ok(match (Encoding::of(declared), shared.as_ref()) {
            (Encoding::Raw, Json::Text(text)) => {
                (Self::Raw(Content::Bytes(text.clone().into())), or_declared("text/plain"))
            }
            (Encoding::Raw, value) if is_file_reference(value) => {
                let (content, (_, media_type)) = file(value, "body")?;
                let given = value.get("content_type").map(|_| media_type.clone());
                (Self::Raw(content), given.or(or_declared(&media_type)))
            }
            (Encoding::Raw, value) if !is_open => {
                return Err(invalid(format!("a body of type {declared} is text or a file, not {}", value.kind())));
            }
            (Encoding::Json | Encoding::Raw, value) => {
                refuse_files(value, declared)?;
                let text = value.to_string();
                (Self::Json(shared.clone(), text.into()), or_declared("application/json"))
            }
            (Encoding::Form, value) => {
                (Self::Form(fields(value, Encoding::Form, tool)?.urlencoded()?.into()), Some(declared.to_owned()))
            }
            (Encoding::Multipart, value) => {
                let parts = fields(value, Encoding::Multipart, tool)?
                    .pairs
                    .into_iter()
                    .map(|(name, leaf)| part(name, leaf, tool));
                (Self::Multipart(parts.collect::<Result<_>>()?), Some(declared.to_owned()))
            }
        })
    }

    /// Adds a text field, for a credential that belongs in the body. `None` if this body has no fields.
    pub fn add_field(&mut self, name: &str, text: &str, content_type: &str) -> Option<()> {
        if matches!(self, Self::None) {
            *self = match Encoding::of(content_type) {
                Encoding::Form => Self::Form(Bytes::new()),
                Encoding::Multipart => Self::Multipart(Vec::new()),
                _ => Self::Json(Arc::new(Json::Object(Default::default())), Bytes::new()),
            };
        }
        match self {
            Self::Json(value, bytes) => {
                let Json::Object(members) = Arc::make_mut(value) else { return None };
                members.insert(name.to_owned(), text.into());
                *bytes = serde_json::to_vec(members).ok()?.into();
            }
            Self::Form(bytes) => {
                let pair = format!("{}{}={}", if bytes.is_empty() { "" } else { "&" }, escape(name), escape(text));
                *bytes = [bytes, pair.as_bytes()].concat().into();
            }
            Self::Multipart(parts) => parts.push(Part::text(name.to_owned(), text.to_owned())),
            _ => return None,
        }
        Some(())
    }

    pub fn files_mut(&mut self) -> Vec<&mut Content> {
        match self {
            Self::Multipart(parts) => {
                parts.iter_mut().filter(|part| part.file_name.is_some()).map(|part| &mut part.content).collect()
            }
            Self::Raw(content) => vec![content],
            _ => Vec::new(),
        }
    }

    /// Names a file that has been written to since the gates read it.
    pub fn changed_file(&self) -> Option<String> {
        match self {
            Self::Multipart(parts) => parts.iter().find_map(|part| part.content.change()),
            Self::Raw(content) => content.change(),
            _ => None,
        }
    }

    /// A hash of what it says, in whichever order its fields were given.
    pub(super) fn fingerprint(&self) -> String {
        match self {
            Self::Json(value, _) => sha256_hex(crate::call::values::canonical(value)),
            Self::Form(text) => sha256_hex(super::sorted_pairs(&String::from_utf8_lossy(text)).join("&")),
            Self::Multipart(parts) => {
                let mut parts: Vec<_> = parts
                    .iter()
                    .map(|part| (&part.name, &part.file_name, &part.media_type, part.content.digest()))
                    .collect();
                parts.sort_by_key(|part| part.0);
                sha256_hex(serde_json::json!(parts).to_string())
            }
            Self::None | Self::Raw(_) => self.digest(),
        }
    }

    pub(super) fn digest(&self) -> String {
        match self {
            Self::None => String::new(),
            Self::Json(_, text) | Self::Form(text) => sha256_hex(text),
            Self::Multipart(parts) => {
                parts.iter().map(|part| format!("{:?}{}", part.name, part.content.digest())).collect()
            }
            Self::Raw(content) => content.digest(),
        }
    }
}

fn fields<'a>(body: &'a Json, encoding: Encoding, tool: &Tool) -> Result<Pairs<'a>> {
    let fields = body.as_object().filter(|_| !is_file_reference(body));
    let mut pairs = Pairs::default();
    for (name, value) in fields.ok_or_else(|| invalid("a form body is an object of fields".to_owned()))? {
        let style = match tool.is_exact && encoding != Encoding::of(&tool.http.content_type) {
            true => openapi_default(value, encoding),
            false => tool.field_encoding(name).and_then(|encoding| encoding.style),
        };
        // In multipart, what is declared of a list holds for each item, which is a part of its own.
        let is_json_parts = encoding == Encoding::Multipart && style.is_some_and(|style| style.kind == StyleKind::Json);
        let values = match value {
            Json::List(items) if is_json_parts => items.as_slice(),
            single => std::slice::from_ref(single),
        };
        for value in values {
            pairs.add(name, value, style, |key| tool.body_field_type(key).is_some() || body.get(key).is_some())?;
        }
    }
    Ok(pairs)
}

/// A bundle records the encodings of its own media type only. This is for one that the caller chose.
fn openapi_default(value: &Json, encoding: Encoding) -> Option<Style> {
    match value {
        Json::List(items) if items.iter().all(|item| item.as_scalar_text().is_some() || is_file_reference(item)) => {
            Style::parse("form", None)
        }
        Json::List(_) | Json::Object(_) if encoding == Encoding::Multipart => Style::parse("json", None),
        _ => None,
    }
}

fn part(name: String, leaf: Leaf<'_>, tool: &Tool) -> Result<Part> {
    let declared = tool.field_encoding(&name).and_then(|encoding| encoding.content_type.clone());
    let declared = declared.filter(|media_type| media_type.parse::<mime::Mime>().is_ok() && !media_type.contains('*'));
    let text = match leaf {
        Leaf::Text(text) => text.into_owned(),
        Leaf::Json(text) => {
            return Ok(Part { media_type: declared.or(Some("application/json".to_owned())), ..Part::text(name, text) });
        }
        Leaf::Joined(texts, [delimiter, _]) => texts.join(delimiter),
        Leaf::File(reference) => {
            let (content, (file_name, media_type)) = file(reference, &name)?;
            let media_type = declared.filter(|_| reference.get("content_type").is_none()).unwrap_or(media_type);
            return Ok(Part { name, content, file_name: Some(file_name), media_type: Some(media_type) });
        }
    };
    // Servers tell a file by its name, also when its content was given as text.
    let is_file = tool.body_field_type(&name).is_some_and(|ty| ty.to_string().ends_with(&Type::File.to_string()));
    let media_type = declared.or(is_file.then(|| OCTET_STREAM.to_owned()));
    Ok(Part { file_name: is_file.then(|| name.clone()), media_type, ..Part::text(name, text) })
}

/// What a file reference holds, with its file name and media type.
fn file(reference: &Json, field: &str) -> Result<(Content, (String, String))> {
    let wrong = |cause: &str| invalid(format!("the file in {} {cause}", crate::text::quoted(field)));
    let text = |key| reference.get(key).and_then(Json::as_str);
    let (content, own_name) = match (text(FILE_KEY), text(BASE64_KEY)) {
        (Some(path), None) => {
            (Content::Named(path.into()), std::path::Path::new(path).file_name().and_then(|name| name.to_str()))
        }
        (None, Some(data)) => {
            (Content::Bytes(BASE64_STANDARD.decode(data).map_err(|_| wrong("is not valid base64"))?.into()), None)
        }
        _ => return Err(wrong("needs a string in exactly one of $file and $base64")),
    };
    let name = text("filename").or(own_name).unwrap_or("file");
    let media_type = text("content_type").or(mime_guess::from_path(name).first_raw()).unwrap_or(OCTET_STREAM);
    media_type.parse::<mime::Mime>().map_err(|_| wrong("has a content_type that is not a media type"))?;
    Ok((content, (name.to_owned(), media_type.to_owned())))
}

fn refuse_files(value: &Json, content_type: &str) -> Result<()> {
    match value {
        _ if is_file_reference(value) => Err(cannot_hold_files(&format!("a body of type {content_type}"))),
        Json::List(items) => items.iter().try_for_each(|item| refuse_files(item, content_type)),
        Json::Object(members) => members.values().try_for_each(|member| refuse_files(member, content_type)),
        _ => Ok(()),
    }
}

pub(super) fn cannot_hold_files(place: &str) -> Error {
    let cause = format!("{place} cannot hold a file or bytes");
    Error::new(Category::Validation, cause, "Encode them as text in the way that the API asks for.")
}

fn invalid(cause: String) -> Error {
    Error::new(Category::Validation, cause, r#"A file is written {"$file": PATH} or {"$base64": DATA}."#)
}
