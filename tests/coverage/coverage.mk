# `make coverage`. Included by the Makefile.
#
# Counters are not atomic, which would make the tests several times slower. Threads that race can
# spoil how often a line is said to have run, so only whether it ran is reported.

COVERAGE_MINIMUM := 90

.PHONY: coverage coverage-report

# The report is made even if a test fails.
coverage:
	@deps/install build test coverage
	@mkdir -p $(BUILD)/coverage && find $(BUILD)/coverage -name '*.gcda' -delete
	@$(MAKE) run-tests COVERAGE=1; status=$$?; $(MAKE) coverage-report COVERAGE=1 && exit $$status

coverage-report:
	@mkdir -p $(OUT)/report
	@gcovr --filter src/ --gcov-ignore-parse-errors --csv $(OUT)/report/files.csv \
	    --html-details $(OUT)/report/index.html $(OUT)/src
	@echo 'Each line is in $(OUT)/report/index.html'
	@awk -F, -v minimum=$(COVERAGE_MINIMUM) -f tests/coverage/folders.awk $(OUT)/report/files.csv

ifdef COVERAGE
$(SHRIKE): $(OUT)/tests/coverage/exit.o
$(SHRIKE): private LIBS += $(OUT)/tests/coverage/exit.o -Wl,--wrap=_exit
endif
