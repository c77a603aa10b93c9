module example.com/handler

go 1.24

require github.com/Flagsmith/flagsmith-go-client/v4 v4.0.0

replace github.com/Flagsmith/flagsmith-go-client/v4 => ../flagsmith
