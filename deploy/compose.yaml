# A cloud and an edge, published on this machine's loopback only:
#   INDEX=$PWD/city.index PLACEBITS_TOKEN=$(openssl rand -hex 32) docker compose -f deploy/compose.yaml up
#
# Inside a container a service has to listen on 0.0.0.0, hence --insecure. The token keeps out
# whatever else can reach the containers. Add TLS before publishing a port any wider.

name: placebits

x-service: &service
  image: placebits
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  environment:
    PLACEBITS_TOKEN: ${PLACEBITS_TOKEN:?make one with openssl rand -hex 32}
    PLACEBITS_CLOUD_TOKEN: ${PLACEBITS_TOKEN}

services:
  cloud:
    <<: *service
    command: [serve, cloud, /index, --listen, "0.0.0.0:50051", --insecure]
    ports: ["127.0.0.1:50051:50051"]
    volumes:
      - ${INDEX:?the absolute path of an index}:/index:ro
      - cache:/var/cache/placebits

  edge:
    <<: *service
    command:
      [serve, edge, --cloud, "cloud:50051", --cloud-insecure, --listen, "0.0.0.0:50052", --insecure]
    ports: ["127.0.0.1:50052:50052"]
    volumes:
      - cache:/var/cache/placebits
    depends_on: [cloud]

volumes:
  cache:
