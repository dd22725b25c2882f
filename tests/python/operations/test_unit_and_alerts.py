"""The unit and the rules in docs/operations.md, by systemd's and Prometheus's own tools."""

import configparser
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from support.serving import await_status
from support.shell import streammill

ROOT = Path(__file__).parents[3]
PROMTOOL = ROOT / "scripts/promtool"
PAGE = (ROOT / "docs/operations.md").read_text()
(UNIT,) = re.findall(r"^```ini\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
SCRAPING, RULES = re.findall(r"^```yaml\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
ALERTS = {rule["alert"]: rule for rule in yaml.safe_load(RULES)["groups"][0]["rules"]}

TARGET = {"job": "streammill", "instance": "mill:8470"}
PIPELINE, JOB, DISK = {"pipeline": "events/flights"}, {"exported_job": "report"}, {"folder": "home"}
FAILURES = {"route": "tables.list", "status": "500"}
# An hour of each series, a value a minute, with the blips that should wake nobody.
CALM = {
    "up": ({}, "1x58 0 0"),
    "streammill_supervisor_ok": ({}, "1x59 0"),
    "streammill_pipeline_ok": (PIPELINE, "1x57 0x2"),
    "streammill_pipeline_restarts_total": (PIPELINE, "7x50 8x9"),
    "streammill_pipeline_lag_seconds": (PIPELINE, "2x50 1000x9"),
    "streammill_pipeline_rejected_total": (PIPELINE, "0x9 4x50"),
    "streammill_job_ok": (JOB, "1x58 0 0"),
    "streammill_disk_free_bytes": (DISK, "5000-1x60"),
    "streammill_disk_size_bytes": (DISK, "10000x60"),
    "streammill_http_requests_total": (FAILURES, "1x55 2x4"),
}
TROUBLES = [
    ("StreammillDown", "up", "1x50 0x9"),
    ("StreammillCannotSupervise", "streammill_supervisor_ok", "1x50 0x9"),
    ("StreammillPipelineStopped", "streammill_pipeline_ok", "1x50 0x9"),
    ("StreammillPipelineCrashing", "streammill_pipeline_restarts_total", "0x50 1+1x9"),
    ("StreammillPipelineBehind", "streammill_pipeline_lag_seconds", "0+60x60"),
    ("StreammillMessagesRejected", "streammill_pipeline_rejected_total", "0x55 1x4"),
    ("StreammillJobFailed", "streammill_job_ok", "1x50 0x9"),
    ("StreammillDiskFilling", "streammill_disk_free_bytes", "400x60"),
    ("StreammillDiskFilling", "streammill_disk_free_bytes", "9000-50x60"),
    ("StreammillRequestsFailing", "streammill_http_requests_total", "0+2x60"),
]


def tool(*words, **options):
    done = subprocess.run(words, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def series(name, labels):
    return name + "{" + ",".join(f'{key}="{text}"' for key, text in labels.items()) + "}"


def notification(alert, metric):
    rule = ALERTS[alert]
    labels = TARGET | rule["labels"] | ({} if "sum by" in rule["expr"] else CALM[metric][0])
    summary = re.sub(
        r"{{ \$labels\.(\w+) }}", lambda name: labels[name[1]], rule["annotations"]["summary"]
    )
    return {"exp_labels": labels, "exp_annotations": {"summary": summary}}


def scenario(alert=None, changed=None, values=None):
    """Just that alert fires after the hour."""
    inputs = [
        {"series": series(name, TARGET | labels), "values": values if name == changed else calm}
        for name, (labels, calm) in CALM.items()
    ]
    checks = [
        {
            "eval_time": "60m",
            "alertname": name,
            "exp_alerts": [notification(name, changed)] if name == alert else [],
        }
        for name in ALERTS
    ]
    return {
        "name": f"{alert} {values}",
        "interval": "1m",
        "input_series": inputs,
        "alert_rule_test": checks,
    }


def test_each_alert_fires_for_its_own_trouble_and_for_no_blip(tmp_path):
    tests = [scenario(), *(scenario(*trouble) for trouble in TROUBLES)]
    (tmp_path / "rules.yml").write_text(RULES)
    (tmp_path / "prometheus.yml").write_text(SCRAPING)
    (tmp_path / "tests.yml").write_text(json.dumps({"rule_files": ["rules.yml"], "tests": tests}))

    tool(PROMTOOL, "check", "rules", "--lint-fatal", "rules.yml", cwd=tmp_path)
    tool(PROMTOOL, "check", "config", "--syntax-only", "prometheus.yml", cwd=tmp_path)
    tool(PROMTOOL, "test", "rules", "tests.yml", cwd=tmp_path)
    assert {alert for alert, _, _ in TROUBLES} == set(ALERTS)


def test_the_alerts_name_only_what_a_server_exports(site, kafka, script, home):
    source = f"sm.StreamSource({kafka.create([{'n': 1}])!r}, profile={kafka.url!r})"
    code = f"@sm.stream_publisher(source={source}, output_tables=['t'])\ndef copy(frames): ..."
    streammill("fn", "register", script("copy.py", f"import streammill as sm\n{code}"))
    streammill("job", "add", "report", script("report.sh", "true"), "--every", "1d")
    await_status("copy", state="running")
    site.admin.get("/healthz")

    text = site.admin.get("/metrics").text
    tool(PROMTOOL, "check", "metrics", input=text)
    exported = {"up": set()}
    for name, labels in re.findall(r"^(\w+)(\S*) ", text, re.MULTILINE):
        exported[name] = {
            f"exported_{key}" if key in TARGET else key for key in re.findall(r'(\w+)="', labels)
        }
    for name, (labels, _) in CALM.items():
        assert exported[name] == set(labels), name
    for rule in ALERTS.values():
        assert set(re.findall(r"\b(up|streammill_\w+)\b", rule["expr"])) <= set(CALM)
    size = re.search(r'^streammill_disk_size_bytes{folder="warehouse"} (.*)', text, re.MULTILINE)
    assert float(size[1]) == pytest.approx(shutil.disk_usage(home).total)


def test_the_unit_is_valid_and_its_command_serves(tmp_path, start_server):
    unit = configparser.ConfigParser(interpolation=None)
    unit.read_string(UNIT)
    program, command, *options = unit["Service"]["ExecStart"].split()
    assert (Path(program).name, command) == ("streammill", "serve")
    assert start_server(*options).stop() == 0

    # systemd is no part of the build environment, and most containers lack it.
    if shutil.which("systemd-analyze"):
        file = tmp_path / "streammill.service"
        file.write_text(UNIT.replace(program, shutil.which("streammill")))
        assert "streammill.service" not in tool("systemd-analyze", "verify", file)
