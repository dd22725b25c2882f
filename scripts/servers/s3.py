"""SeaweedFS as an S3 server that checks signatures. It starts without buckets."""

import json

from servers.server import HOST, Server

ACCESS_KEY_ID = "streammill"
SECRET_ACCESS_KEY = "streammill-test-key"


class S3(Server):
    ready_line = "Start Seaweed S3 API Server"

    @property
    def endpoint(self) -> str:
        return f"http://{HOST}:{self.port('s3')}"

    def prepare(self) -> list[str]:
        keys = {"accessKey": ACCESS_KEY_ID, "secretKey": SECRET_ACCESS_KEY}
        identity = {"name": "tests", "credentials": [keys], "actions": ["Admin"]}
        identities = self.folder / "identities.json"
        identities.write_text(json.dumps({"identities": [identity]}))
        (self.folder / "data").mkdir(exist_ok=True)
        ports = [
            f"-{part}.port{kind}={self.port(part + kind)}"
            for part in ("master", "volume", "filer", "s3")
            for kind in ("", ".grpc")
        ]
        return [
            # Each bucket would otherwise take seven volumes.
            *("env", "WEED_MASTER_VOLUME_GROWTH_COPY_1=1", "weed", "-logtostderr", "server"),
            *(f"-ip={HOST}", f"-ip.bind={HOST}", *ports, f"-dir={self.folder}/data"),
            *("-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=1024"),
            *("-volume.max=1000", "-volume.minFreeSpace=0", "-volume.preStopSeconds=0"),
            *("-s3", f"-s3.config={identities}", "-s3.port.iceberg=0"),
            *("-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"),
        ]

    def exports(self) -> dict[str, str]:
        return {
            "S3_ENDPOINT": self.endpoint,
            "S3_ACCESS_KEY_ID": ACCESS_KEY_ID,
            "S3_SECRET_ACCESS_KEY": SECRET_ACCESS_KEY,
        }
