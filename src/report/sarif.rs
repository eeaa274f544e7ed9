//! Findings as SARIF 2.1.0, which code-review tools and editors read.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use itertools::Itertools;
use serde_json::{Value, json};

use super::json::level;
use super::rows::Report;
use crate::diagnostic::{Code, Diagnostic};
use crate::source::{SourceMap, Span};

pub fn check(report: &Report) -> Value {
    let project = report.project;
    let findings = report.findings.iter().copied().chain(report.refusals()).collect_vec();
    let codes = findings.iter().map(|finding| finding.code).sorted_by_key(|code| code.id).dedup();
    let unreadable = project.unreadable.iter();
    let unreadable =
        unreadable.map(|error| json!({"level": "error", "message": text(&error.to_string())}));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "omp2gpu",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": Value::from_iter(codes.map(rule)),
            }},
            "invocations": [{
                "executionSuccessful": !project.has_bad_input(),
                "toolExecutionNotifications": Value::from_iter(unreadable),
            }],
            "results": Value::from_iter(findings.iter().map(|each| result(each, &project.sources))),
        }],
    })
}

fn rule(code: &Code) -> Value {
    json!({
        "id": code.id,
        "shortDescription": text(code.title),
        "fullDescription": text(code.explanation),
        "help": text(code.remedy),
    })
}

fn result(finding: &Diagnostic, sources: &SourceMap) -> Value {
    let related = finding.related.iter().enumerate().map(|(id, (span, label))| {
        json!({"id": id, "physicalLocation": location(*span, sources), "message": text(label)})
    });
    json!({
        "ruleId": finding.code.id,
        "level": level(finding.severity),
        "message": text(&format!("{}\n{}", finding.message, finding.remedy())),
        "locations": [{"physicalLocation": location(finding.span, sources)}],
        "relatedLocations": Value::from_iter(related),
    })
}

fn location(span: Span, sources: &SourceMap) -> Value {
    let file = sources.file(span.file);
    let last = span.end.saturating_sub(1).max(span.start);
    json!({
        "artifactLocation": {"uri": uri(&file.path)},
        "region": {"startLine": file.line(span.start), "endLine": file.line(last)},
    })
}

/// Square brackets in a SARIF message would start a link.
fn text(plain: &str) -> Value {
    json!({"text": plain.replace('[', "\\[").replace(']', "\\]")})
}

fn uri(path: &Path) -> String {
    let encode = |&byte: &u8| match byte {
        b'/' | b'.' | b'-' | b'_' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => {
            char::from(byte).into()
        }
        _ => format!("%{byte:02X}"),
    };
    let scheme = if path.is_absolute() { "file://" } else { "" };
    format!("{scheme}{}", path.as_os_str().as_bytes().iter().map(encode).join(""))
}
