/** IP addresses, ranges of them, and whose word about them is believed. */
@NullMarked
package d2o.net;

import org.jspecify.annotations.NullMarked;
