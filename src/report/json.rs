//! The verdict on each loop, for scripts.

use serde_json::{Value, json};

use super::rows::{LoopRow, Report};
use super::summary::Summary;
use crate::diagnostic::{Diagnostic, Severity};

const VERSION: u32 = 1;

pub fn check(report: &Report) -> Value {
    let project = report.project;
    let findings = report.findings.iter().map(|finding| diagnostic(finding, report));
    let reasons = report.totals_by_reason().into_iter();
    json!({
        "version": VERSION,
        "summary": Summary::new(report),
        "loops": Value::from_iter(report.loops.iter().map(verdict)),
        "serial_loops": Value::from_iter(report.serial_loops.iter().map(verdict)),
        "host_accesses": report.host_accesses,
        "diagnostics": Value::from_iter(findings),
        "unreadable": Value::from_iter(project.unreadable.iter().map(ToString::to_string)),
        "totals": {
            "device": report.totals().device,
            "host": report.totals().host,
            "by_file": report.totals_by_file(),
            "by_code": Value::from_iter(reasons.map(|(code, count)| (code.id, count))),
        },
    })
}

pub fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Note => "note",
        Severity::Warning => "warning",
        Severity::Error => "error",
    }
}

fn verdict(row: &LoopRow) -> Value {
    let refusal = row.refusal();
    json!({
        "file": row.place.file,
        "line": row.place.line,
        "function": row.report.function,
        "is_loop": row.is_loop,
        "status": row.status(),
        "code": refusal.map(|refusal| refusal.code.id),
        "reason": refusal.map(|refusal| &refusal.message),
        "remedy": refusal.map(Diagnostic::remedy),
        "mapping": row.device().map(|device| &device.mapping),
        "data": row.data,
    })
}

fn diagnostic(finding: &Diagnostic, report: &Report) -> Value {
    let place = report.place(finding.span);
    json!({
        "file": place.file,
        "line": place.line,
        "severity": level(finding.severity),
        "code": finding.code.id,
        "message": finding.message,
        "remedy": finding.remedy(),
    })
}
