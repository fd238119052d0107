# A master and three workers in two racks, each with a disk of its own.
# From the host, the dashboard is at http://127.0.0.1:9870 and HDFS at hdfs://127.0.0.1:9000.
name: minidfs

x-process: &process
  build: .
  restart: unless-stopped
  environment:
    MINIDFS_SECRET_FILE: /secret/secret
    MINIDFS_HOST_ADDRESS: ${MINIDFS_HOST_ADDRESS:-}

x-worker: &worker
  <<: *process
  depends_on:
    master:
      condition: service_healthy

services:
  master:
    <<: *process
    hostname: master
    command: master --trust-host -D minidfs.rpc.datanode-addresses=127.0.0.1
    ports: ["127.0.0.1:9000:9000", "127.0.0.1:9870:9870"]
    volumes: ["master:/data", "secret:/secret"]

  worker1:
    <<: *worker
    hostname: worker1
    command: worker --trust-host --master http://master:9870 --rack /rack1 --data-port 9871
    ports: ["127.0.0.1:9871:9871"]
    volumes: ["worker1:/data", "secret:/secret:ro"]

  worker2:
    <<: *worker
    hostname: worker2
    command: worker --trust-host --master http://master:9870 --rack /rack2 --data-port 9872
    ports: ["127.0.0.1:9872:9872"]
    volumes: ["worker2:/data", "secret:/secret:ro"]

  worker3:
    <<: *worker
    hostname: worker3
    command: worker --trust-host --master http://master:9870 --rack /rack1 --data-port 9873
    ports: ["127.0.0.1:9873:9873"]
    volumes: ["worker3:/data", "secret:/secret:ro"]

volumes:
  secret:
  master:
  worker1:
  worker2:
  worker3:
