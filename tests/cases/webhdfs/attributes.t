Owners, ACLs, extended attributes, quotas, snapshots, concat and truncate.

  $ data=(-H 'Content-Type: application/octet-stream' --data-binary)
  $ for name in f g h; do web PUT "/d/$name?op=CREATE" "${data[@]}" "$name$name$name"; done | uniq
  201
  $ web PUT '/d/f?op=SETOWNER&owner=alice&group=staff'; web PUT '/d/f?op=SETPERMISSION&permission=600'
  200
  200
  $ web PUT '/d/f?op=SETTIMES&modificationtime=1000'; web PUT '/d/f?op=MODIFYACLENTRIES&aclspec=user:bob:r--'
  200
  200
  $ web GET '/d/f?op=GETFILESTATUS'; reply '[r["FileStatus"][k] for k in "owner group permission aclBit modificationTime".split()]'
  200
  ['alice', 'staff', '640', True, 1000]
  $ web GET '/d/f?op=GETACLSTATUS'; reply 'sorted(r["AclStatus"].items())'
  200
  [('entries', ['user:bob:r--', 'group::---']), ('group', 'staff'), ('owner', 'alice'), ('permission', '640'), ('stickyBit', False)]
  $ AS=bob web GET '/d/f?op=CHECKACCESS&fsaction=r--'; AS=bob web GET '/d/f?op=CHECKACCESS&fsaction=rw-'
  200
  403
  $ web PUT '/d/f?op=REMOVEACLENTRIES&aclspec=user:bob:'; AS=bob web GET '/d/f?op=OPEN' --no-location
  200
  403
  $ web PUT '/d/f?op=REMOVEACL'; web PUT '/d/f?op=SETOWNER'
  200
  400

  $ web PUT '/d/f?op=SETXATTR&xattr.name=user.a&xattr.value=0x6162&flag=CREATE'
  200
  $ web PUT '/d/f?op=SETXATTR&xattr.name=user.a&xattr.value=c&flag=CREATE'
  403
  $ for e in text hex base64; do web GET "/d/f?op=GETXATTRS&encoding=$e"; reply 'r["XAttrs"][0]["value"]'; done
  200
  "ab"
  200
  0x6162
  200
  0sYWI=
  $ web GET '/d/f?op=LISTXATTRS'; reply r; web PUT '/d/f?op=REMOVEXATTR&xattr.name=user.a'
  200
  {'XAttrNames': '["user.a"]'}
  200

  $ web PUT '/d?op=SETQUOTA&namespacequota=10'; web GET '/d?op=GETQUOTAUSAGE'; reply 'sorted(r["QuotaUsage"].items())'
  200
  200
  [('fileAndDirectoryCount', 4), ('quota', 10), ('spaceConsumed', 27), ('spaceQuota', -1), ('typeQuota', {})]
  $ web POST "/d/g?op=CONCAT&sources=$D/d/h"; web GET '/d/g?op=OPEN'; cat reply; echo
  200
  200
  ggghhh
  $ web POST '/d/g?op=TRUNCATE&newlength=3'; reply r
  200
  {'boolean': True}
  $ web GET '/d/g?op=OPEN&offset=3'; web GET '/d?op=OPEN'; web POST '/d/none?op=APPEND' --no-location
  403
  404
  404
  $ web GET '/d/g?op=GET_BLOCK_LOCATIONS'; reply 'r["LocatedBlocks"]["fileLength"], len(r["LocatedBlocks"]["locatedBlocks"][0]["locations"])'
  200
  3 3
  $ web GET '?op=GETHOMEDIRECTORY'; reply r; web GET '?op=GETTRASHROOT'; reply r
  200
  {'Path': '/user/USER'}
  200
  {'Path': '/user/USER/.Trash'}

  $ web PUT '/d?op=ALLOWSNAPSHOT'; web PUT '/d?op=CREATESNAPSHOT&snapshotname=s0'; reply r
  200
  200
  {'Path': '$D/d/.snapshot/s0'}
  $ web PUT '/d?op=RENAMESNAPSHOT&oldsnapshotname=s0&snapshotname=s1'
  200
  $ web PUT "/d/f?op=RENAME&destination=$D/d/r&renameoptions=OVERWRITE"; wc -c < reply
  200
  0
  $ web PUT '/d?op=CREATESNAPSHOT&snapshotname=s2'; web GET '/d?op=GETSNAPSHOTDIFF&oldsnapshotname=s1&snapshotname=s2'
  200
  200
  $ reply '[sorted(d.items()) for d in r["SnapshotDiffReport"]["diffList"]]'
  [[('sourcePath', ''), ('type', 'MODIFY')], [('sourcePath', 'f'), ('targetPath', 'r'), ('type', 'RENAME')]]
  $ web GET '/d?op=GETSNAPSHOTLIST'; reply '[s["fullPath"] for s in r["SnapshotList"]]'
  200
  ['$D/d/.snapshot/s1', '$D/d/.snapshot/s2']
  $ for s in s1 s2; do web DELETE "/d?op=DELETESNAPSHOT&snapshotname=$s"; done; web PUT '/d?op=DISALLOWSNAPSHOT'
  200
  200
  200
