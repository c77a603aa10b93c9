module github.com/Flagsmith/flagsmith-go-client/v4

go 1.24
