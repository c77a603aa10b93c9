// Package repotest tests the repository itself: that the core packages keep to
// their imports, that the snippets and links in the docs match the files, and
// that the guide stays short.
package repotest
