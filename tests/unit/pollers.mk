# loop_test runs on the back end that the server is built with. These run it on the other three:
# select as it is, and kqueue and evport over the imitations in shims/.

OTHER_POLLERS := select kqueue evport
UNIT_PROGRAMS += $(OTHER_POLLERS:%=$(OUT)/tests/unit/loop_%_test)

$(OUT)/tests/unit/pollers/%.o: src/event/poller_%.c $(OUT)/flags.stamp
	@mkdir -p $(@D)
	$(call show,CC) $(COMPILE) $(POLLER_FLAG_$*) -Itests/unit/shims -c $< -o $@

$(OUT)/tests/unit/loop_kqueue_test $(OUT)/tests/unit/loop_evport_test: \
$(OUT)/tests/unit/loop_%_test: $(OUT)/tests/unit/shims/%.o $(OUT)/tests/unit/shims/interest.o

# The back end comes before the archive, so the linker never takes the archive's own.
$(OTHER_POLLERS:%=$(OUT)/tests/unit/loop_%_test): \
$(OUT)/tests/unit/loop_%_test: $(OUT)/tests/unit/loop_test.o $(OUT)/tests/unit/pollers/%.o $(ARCHIVE)
	$(call show,LINK) $(LINK) $(filter %.o,$^) -o $@ $(UNIT_LIBS)
