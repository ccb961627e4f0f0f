apiVersion: v2
name: archipel
description: Island-model evolutionary search, with a coordinator and workers that scale on its backlog
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.26.0-0"
