.PHONY: build

build:
	@scripts/build
