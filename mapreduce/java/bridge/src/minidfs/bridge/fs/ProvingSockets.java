package minidfs.bridge.fs;

import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketAddress;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import minidfs.bridge.Bridge;
import org.apache.hadoop.conf.Configurable;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.net.StandardSocketFactory;

/**
 * Sockets for Hadoop's RPC that first prove that this JVM holds a token, which a master on another host asks for.
 * The exchange is described in {@code protocol/src/gate/handshake.rs}.
 */
public final class ProvingSockets extends StandardSocketFactory implements Configurable {
  private static final String ALGORITHM = "HmacSHA256";
  private static final byte NAME_NODE = 1;
  private static final byte DATA_NODE = 2;
  private static final int CHALLENGE_BYTES = 32;

  private Configuration conf;
  private InetSocketAddress nameNode;

  /** A copy of the settings, under which RPC uses these sockets. Blocks have tokens of their own. */
  static Configuration usedIn(Configuration users, URI cluster) {
    Configuration conf = new Configuration(users);
    conf.set(Bridge.CLUSTER, cluster.toString());
    conf.set("hadoop.rpc.socket.factory.class.default", ProvingSockets.class.getName());
    conf.set("hadoop.rpc.socket.factory.class.ClientProtocol", StandardSocketFactory.class.getName());
    return conf;
  }

  @Override
  public void setConf(Configuration settings) {
    conf = settings;
    nameNode = org.apache.hadoop.hdfs.DFSUtilClient.getNNAddress(URI.create(conf.get(Bridge.CLUSTER)));
  }

  @Override
  public Configuration getConf() {
    return conf;
  }

  @Override
  public Socket createSocket() {
    return new Socket() {
      @Override
      public void connect(SocketAddress server, int timeout) throws IOException {
        super.connect(server, timeout);
        String token = Bridge.token();
        if (!token.isEmpty()) {
          setSoTimeout(timeout);
          prove(this, token, server.equals(nameNode) ? NAME_NODE : DATA_NODE);
        }
      }
    };
  }

  private static void prove(Socket socket, String token, byte role) throws IOException {
    int dot = token.indexOf('.');
    DataOutputStream out = new DataOutputStream(new BufferedOutputStream(socket.getOutputStream()));
    out.writeBytes("hmac");
    out.writeUTF(token.substring(0, dot));
    out.flush();
    byte[] challenge = new byte[CHALLENGE_BYTES];
    new DataInputStream(socket.getInputStream()).readFully(challenge);
    try {
      Mac mac = Mac.getInstance(ALGORITHM);
      mac.init(new SecretKeySpec(token.substring(dot + 1).getBytes(StandardCharsets.US_ASCII), ALGORITHM));
      mac.update(role);
      out.write(mac.doFinal(challenge));
    } catch (GeneralSecurityException missing) {
      throw new IOException("this Java has no " + ALGORITHM, missing);
    }
    out.flush();
  }

  /** Hadoop shares its connections between equal factories. */
  @Override
  public boolean equals(Object other) {
    return other instanceof ProvingSockets && nameNode.equals(((ProvingSockets) other).nameNode);
  }

  @Override
  public int hashCode() {
    return nameNode.hashCode();
  }
}
