/** The Ruby side of {@code H2O::Store}: its methods, and the stored format of values. */
@NullMarked
package d2o.ruby.store;

import org.jspecify.annotations.NullMarked;
