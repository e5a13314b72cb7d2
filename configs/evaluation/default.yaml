part: test
