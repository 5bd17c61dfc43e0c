apiVersion: v2
name: shortener
description: A URL shortener whose redirect and write tiers scale independently
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
