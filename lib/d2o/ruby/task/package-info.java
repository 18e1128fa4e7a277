/** {@code task} and {@code H2O::Channel}, and the background work that a stop or a reload waits for. */
@NullMarked
package d2o.ruby.task;

import org.jspecify.annotations.NullMarked;
