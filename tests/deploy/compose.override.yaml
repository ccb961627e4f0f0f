# Docker would ask the host's resolver for the coordinator's name while its container is down.
services:
  worker:
    dns: [127.0.0.1]
