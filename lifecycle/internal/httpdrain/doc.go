// Package httpdrain ends HTTP service without losing a request.
//
// [Requests] follows the handlers that are running, in any server. [Port] owns a
// listening socket and its connections. [Finish] waits for both, and cuts off
// what outlasts its context. The package knows nothing of fx or of dependencies.
package httpdrain
