module example.com/lib

go 1.24

require github.com/open-feature/go-sdk v1.0.0

replace github.com/open-feature/go-sdk => ../../bare
