# Every tool and library that builds, checks and measures streammill.
# scripts/environment.sh creates it outside the checkout, once for each version of this file.
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain. The sysroot sets the oldest glibc that the wheel runs on.
  - python=3.13
  - gxx_linux-64=14
  - sysroot_linux-64=2.28
  - cmake
  - ninja
  - ccache
  - mold
  - patchelf
  - nodejs
  - pip
  # Linked into the product.
  - aws-sdk-cpp
  - cli11
  - cpp-httplib
  - cyrus-sasl
  - libarrow=24
  - libcurl
  - libduckdb=1.5.1
  - libparquet=24
  - libprotobuf=6.33
  - librdkafka=2.14
  - libsodium
  - libsqlite
  - lz4-c
  - mimalloc=3
  - nanobind=2.12
  - nlohmann_json
  - openssl
  - simdjson=4.6
  - yaml-cpp
  - zlib
  - zstd
  # The package's own needs. This pyarrow shares the libarrow above.
  - nbclient
  - pandas
  - polars
  - pyarrow=24
  # Linters.
  - clang=22
  - clang-tools=22
  - compiler-rt=22 # libFuzzer
  - mypy=1.20
  - pandas-stubs
  - ruff=0.16
  - shellcheck
  # Tests, and the servers and other clients that they run against.
  - authlib
  - boto3
  - cachetools
  - cryptography
  - curl
  - fastavro
  - fish
  - gmock
  - googleapis-common-protos
  - gtest
  - httpx
  - hypothesis
  - ipykernel
  - jsonschema
  - maven
  - moto
  - openjdk=21
  - postgresql
  - protobuf
  - psycopg
  - pyiceberg
  - pyspark
  - pytest
  - pytest-timeout
  - pytest-xdist
  - python-confluent-kafka
  - seaweedfs
  - sqlalchemy
  - zsh
  - pip:
      - aws-glue-schema-registry
      - aws-msk-iam-sasl-signer-python
      - mcp>=2
      - nats-py
      - playwright
      - pulsar-client
