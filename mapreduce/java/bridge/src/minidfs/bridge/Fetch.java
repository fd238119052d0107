package minidfs.bridge;

import java.io.BufferedReader;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileNotFoundException;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.URI;
import java.net.URLConnection;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.StandardCopyOption;
import java.security.DigestInputStream;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.MessageDigest;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Collectors;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/**
 * Downloads Hadoop's libraries, with nothing but Java's own classes.
 *
 * <p>Each line of input is a file to make, its SHA-256, and the URLs to try, with tabs between. Each line of output is
 * a count of bytes that have arrived. A file gets its name only once its checksum is right.
 */
public final class Fetch {
  private static final int PARALLEL = 6;
  private static final int TRIES = 3;
  private static final int TIMEOUT_MILLIS = 30_000;

  private Fetch() { }

  public static void main(String[] args) throws Exception {
    trust(System.getenv("SSL_CERT_FILE"));
    ExecutorService pool = Executors.newFixedThreadPool(PARALLEL);
    List<Future<?>> downloads = new ArrayList<>();
    new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8)).lines().collect(Collectors.toList())
        .forEach(line -> downloads.add(pool.submit(() -> fetch(line.split("\t")))));
    pool.shutdown();
    try {
      for (Future<?> download : downloads) {
        download.get();
      }
    } catch (ExecutionException failure) {
      System.err.println(failure.getCause().getMessage());
      System.exit(1);
    }
  }

  /** Other tools take their certificates from this variable, and a network that inspects TLS relies on it. */
  private static void trust(String bundle) throws IOException, GeneralSecurityException {
    if (bundle == null || !new File(bundle).isFile()) {
      return;
    }
    KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
    store.load(null, null);
    try (InputStream in = new FileInputStream(bundle)) {
      for (Certificate certificate : CertificateFactory.getInstance("X.509").generateCertificates(in)) {
        store.setCertificateEntry("certificate" + store.size(), certificate);
      }
    }
    TrustManagerFactory trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
    trust.init(store);
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(null, trust.getTrustManagers(), null);
    HttpsURLConnection.setDefaultSSLSocketFactory(context.getSocketFactory());
  }

  private static Void fetch(String[] fields) throws IOException, GeneralSecurityException {
    IOException last = null;
    for (String url : Arrays.copyOfRange(fields, 2, fields.length)) {
      for (int tried = 0; tried < TRIES; tried++) {
        try {
          download(url, new File(fields[0]), fields[1]);
          return null;
        } catch (IOException failure) {
          last = new IOException(url + ": " + (failure instanceof FileNotFoundException ? "not found" : failure));
        }
      }
    }
    throw last;
  }

  private static void download(String url, File file, String checksum) throws IOException, GeneralSecurityException {
    URLConnection connection = URI.create(url).toURL().openConnection();
    connection.setConnectTimeout(TIMEOUT_MILLIS);
    connection.setReadTimeout(TIMEOUT_MILLIS);
    MessageDigest digest = MessageDigest.getInstance("SHA-256");
    File partial = new File(file + ".partial");
    try {
      try (InputStream in = new DigestInputStream(connection.getInputStream(), digest);
          FileOutputStream out = new FileOutputStream(partial)) {
        byte[] chunk = new byte[1 << 16];
        for (int count = in.read(chunk); count >= 0; count = in.read(chunk)) {
          out.write(chunk, 0, count);
          System.out.println(count);
        }
        out.getFD().sync();
      }
      if (!new java.math.BigInteger(1, digest.digest()).equals(new java.math.BigInteger(checksum, 16))) {
        throw new IOException("the file does not match its checksum");
      }
      Files.move(partial.toPath(), file.toPath(), StandardCopyOption.ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(partial.toPath());
    }
  }
}
