// Command older stands for a service that has not upgraded its libraries lately.
package main

import (
	_ "github.com/prometheus/client_golang/prometheus/promhttp"
	_ "github.com/spf13/cobra"
	_ "go.opentelemetry.io/otel"
	_ "google.golang.org/grpc"
)

func main() {}
