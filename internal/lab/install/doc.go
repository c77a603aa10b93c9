// Package install tests readyfx as users get it: from a module zip, from a git
// URL and from a clone, each in an empty folder outside the checkout.
//
// The files of the checkout, committed or not, are published under made-up
// versions in a temporary folder, which also holds the module cache and the go
// and git settings. No network is asked for readyfx, and the user's module
// cache only gains the other modules that it lacked.
//
// It also tests which versions a service keeps when it adopts readyfx. All of
// these tests run only with -tags long.
package install
