/** The parts of {@code H2O::Store} that need no Ruby. */
@NullMarked
package d2o.store;

import org.jspecify.annotations.NullMarked;
