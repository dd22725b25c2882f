"""Speed against other clients, on a real Kafka. docs/performance.md has the method."""
