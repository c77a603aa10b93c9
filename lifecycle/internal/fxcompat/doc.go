// Package fxcompat holds all that readyfx knows of the insides of fx and dig:
// private fields, the names of stack frames, and the text of graphs and errors.
//
// fx promises none of these. So each function has an answer for what it does not
// recognise, and that answer refuses no application. The tests run against the
// real fx, so that they fail on an upgrade that changes any of it.
package fxcompat
