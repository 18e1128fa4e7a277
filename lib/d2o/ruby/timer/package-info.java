/** {@code H2O.every}. */
@NullMarked
package d2o.ruby.timer;

import org.jspecify.annotations.NullMarked;
