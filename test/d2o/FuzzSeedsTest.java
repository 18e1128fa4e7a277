package d2o;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.config.ConfigFuzzing;
import d2o.handler.esi.template.EsiFuzzing;
import d2o.handler.fastcgi.RecordFuzzing;
import d2o.handler.file.RangeFuzzing;
import d2o.http.LinkFuzzing;
import d2o.log.FormatFuzzing;
import d2o.protocol.http2.CasperFuzzing;
import d2o.testing.FuzzTarget;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;

/** Keeps the targets of {@link Fuzz} working, and what it found fixed. */
class FuzzSeedsTest {
    static final List<Class<? extends FuzzTarget>> TARGETS = List.of(
            ConfigFuzzing.class,
            RangeFuzzing.class,
            LinkFuzzing.class,
            CasperFuzzing.class,
            RecordFuzzing.class,
            FormatFuzzing.class,
            EsiFuzzing.class);

    @ParameterizedTest
    @FieldSource("TARGETS")
    void holdsForEverySeed(Class<? extends FuzzTarget> type) throws Exception {
        FuzzTarget target = type.getConstructor().newInstance();
        assertThat(target.seeds()).isNotEmpty().allSatisfy(target::check);
    }
}
