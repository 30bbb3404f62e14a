# A farm on one host. See docs/deploy.md.
name: passmill

x-secret: &secret ${FARM_SECRET:?set it to the output of openssl rand -hex 32}

x-bucket-keys: &bucket-keys
  AWS_ACCESS_KEY_ID: passmill
  AWS_SECRET_ACCESS_KEY: *secret

x-settings: &settings
  <<: *bucket-keys
  AWS_ENDPOINT_URL: http://store:8333
  PASSMILL_STORE: s3://passmill
  PASSMILL_REDIS: redis://:${FARM_SECRET}@redis:6379
  PASSMILL_JSON: "1"

x-passmill: &passmill
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    redis: { condition: service_healthy }
    store: { condition: service_healthy }

services:
  api:
    <<: *passmill
    command: [serve, --host, 0.0.0.0, --no-worker]
    environment:
      <<: *settings
      PASSMILL_TOKEN: ${PASSMILL_TOKEN:?set it to the output of openssl rand -hex 32}
      PASSMILL_READ_TOKEN: ${PASSMILL_READ_TOKEN:-}
    ports: ["${FARM_ADDRESS:-127.0.0.1:7878}:7878"]
    networks: [default, backend]
    healthcheck:
      test: [CMD, node, -e, "fetch('http://127.0.0.1:7878/readyz').then((answer) => process.exit(answer.ok ? 0 : 1))"]
      interval: 10s
      timeout: 5s
      start_period: 30s

  worker:
    <<: *passmill
    command: [worker, --heartbeat, /tmp/heartbeat]
    environment:
      <<: *settings
      PASSMILL_THREADS: ${PASSMILL_THREADS:-}
      PASSMILL_SCRATCH_MB: ${PASSMILL_SCRATCH_MB:-}
    networks: [backend]
    healthcheck:
      test: [CMD-SHELL, "find /tmp/heartbeat -newermt '-30 seconds' | grep -q ."]
      interval: 10s
      timeout: 5s
      start_period: 30s
    # A worker finishes its running jobs before it stops.
    stop_grace_period: 5m

  redis:
    image: redis:7
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction, --requirepass, *secret]
    environment:
      REDISCLI_AUTH: *secret
    restart: unless-stopped
    networks: [backend]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s
      timeout: 3s

  store:
    image: chrislusf/seaweedfs:4.18
    # Only the S3 gateway checks credentials, so the other parts keep to the container's loopback.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.peers=none
      - -master.telemetry=false
      - -master.volumePreallocate=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.iam=false
      - -s3.port.iceberg=0
    environment: *bucket-keys
    restart: unless-stopped
    networks: [backend]
    volumes: ["store:/data"]
    healthcheck:
      # Also makes the bucket, the first time.
      test:
        - CMD-SHELL
        - >-
          wget -q -O /dev/null http://127.0.0.1:8333/healthz &&
          (wget -q -O /dev/null 'http://127.0.0.1:8888/buckets/passmill?metadata=true' ||
          (echo s3.bucket.create -name passmill | weed shell -master=127.0.0.1:9333; false))
      interval: 5s
      timeout: 10s
      start_period: 60s

networks:
  backend:
    internal: true

volumes:
  redis:
  store:
