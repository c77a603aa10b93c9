module github.com/readyfx/readyfx

go 1.24
