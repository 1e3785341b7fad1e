package fitcontext.client;

import java.util.function.IntFunction;

/** Half of a surrogate pair, as left by cutting a string, has no UTF-8 form: Java would send "?" for it. */
final class Surrogates {
    private Surrogates() {}

    /** For JSON, which can spell one. */
    static String escaped(String json) {
        return rewritten(json, lone -> "\\u" + Integer.toHexString(lone));
    }

    /** For protobuf strings, which cannot. Tokenizers put the same character in its place. */
    static String replaced(String text) {
        return rewritten(text, lone -> "\uFFFD");
    }

    private static String rewritten(String text, IntFunction<String> substitute) {
        var result = new StringBuilder();
        int copied = 0;
        int index = 0;
        while (index < text.length()) {
            int point = text.codePointAt(index);
            if (point >= Character.MIN_SURROGATE && point <= Character.MAX_SURROGATE) {
                result.append(text, copied, index).append(substitute.apply(point));
                copied = index + 1;
            }
            index += Character.charCount(point);
        }
        return copied == 0 ? text : result.append(text, copied, text.length()).toString();
    }
}
