package grpchealth

import (
	"context"
	"reflect"
	"slices"

	"google.golang.org/grpc"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
)

// register adds h to server, with the List method if this version of gRPC has it. The
// oldest supported one does not, so no code here can name that method's types.
func register(server grpc.ServiceRegistrar, h *health) {
	desc := healthpb.Health_ServiceDesc
	desc.Methods = slices.Clone(desc.Methods)
	for i, method := range desc.Methods {
		if method.MethodName != "List" {
			continue
		}
		// The generated handler decodes the request, and leaves the rest to its interceptor.
		desc.Methods[i].Handler = func(srv any, ctx context.Context, decode func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
			return method.Handler(srv, ctx, decode, func(ctx context.Context, request any, info *grpc.UnaryServerInfo, _ grpc.UnaryHandler) (any, error) {
				if intercept == nil {
					return h.list(ctx, request)
				}
				return intercept(ctx, request, info, h.list)
			})
		}
	}
	server.RegisterService(&desc, h)
}

// list returns a *healthpb.HealthListResponse.
func (h *health) list(context.Context, any) (any, error) {
	readiness := &healthpb.HealthCheckResponse{Status: h.statusOf(Readiness)}
	statuses := map[string]*healthpb.HealthCheckResponse{
		Liveness: {Status: h.statusOf(Liveness)}, Readiness: readiness, "": readiness,
	}
	method, _ := reflect.TypeFor[healthpb.HealthServer]().MethodByName("List")
	response := reflect.New(method.Type.Out(0).Elem())
	response.Elem().FieldByName("Statuses").Set(reflect.ValueOf(statuses))
	return response.Interface(), nil
}
