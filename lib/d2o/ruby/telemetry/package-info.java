/** {@code H2O::Metrics} and {@code H2O.trace}. */
@NullMarked
package d2o.ruby.telemetry;

import org.jspecify.annotations.NullMarked;
