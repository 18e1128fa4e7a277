/** The binding of {@code ESI}, as Rack middleware. */
@NullMarked
package d2o.ruby.esi;

import org.jspecify.annotations.NullMarked;
