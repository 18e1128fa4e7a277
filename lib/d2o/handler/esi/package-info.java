/**
 * Edge-side includes (ESI 1.0). Templates are scanned as bytes, whatever their charset, so each char of a String here
 * is one byte.
 */
@NullMarked
package d2o.handler.esi;

import org.jspecify.annotations.NullMarked;
